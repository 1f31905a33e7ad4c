import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const JSON_TYPE = { 'content-type': 'application/json' };
export const EVENTS_TYPE = { 'content-type': 'text/event-stream' };

export const tool = (name, description = `Does ${name}.`) => ({
  name,
  description,
  inputSchema: { type: 'object', properties: { query: { type: 'string' } } },
});

export const resultText = (id, result) => JSON.stringify({ jsonrpc: '2.0', id, result });
export const event = (data) => `event: message\ndata: ${data}\n\n`;

/** One JSON text as a whole reply, in the format `json` or `events`. */
export const framed = (format, json) =>
  format === 'json' ? { headers: JSON_TYPE, body: json } : { headers: EVENTS_TYPE, body: event(json) };

export function inPieces(content, size) {
  const bytes = Buffer.from(content);
  const count = Math.ceil(bytes.length / size);
  return Array.from({ length: count }, (_, index) => bytes.subarray(index * size, (index + 1) * size));
}

/**
 * Writes a reply exactly as given: a `body` with its length, or `chunks` (any iterable, `pauseMs` apart).
 * `trailers` follow the body. With `leaveOpen` the reply never ends.
 */
async function sendRaw(response, reply) {
  const { status = 200, headers = JSON_TYPE, body = '', chunks, pauseMs, trailers, leaveOpen } = reply;
  if (!chunks && !trailers && !leaveOpen) {
    response.writeHead(status, { 'content-length': Buffer.byteLength(body), ...headers });
    return void response.end(body);
  }
  response.writeHead(status, headers).flushHeaders();
  const closed = once(response, 'close');
  for await (const chunk of chunks ?? [body]) {
    if (response.destroyed) return;
    if (!response.write(chunk)) await Promise.race([once(response, 'drain'), closed]);
    if (pauseMs) await sleep(pauseMs);
  }
  if (trailers) response.addTrailers(trailers);
  if (!leaveOpen) response.end();
}

function parsed(body) {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

function pageOf(server, key, cursor) {
  const start = Number(cursor ?? 0);
  const end = start + server.pageSize;
  return {
    [key]: server[key].slice(start, end),
    nextCursor: end < server[key].length ? `${end}` : undefined,
  };
}

function answer(server, { id, method, params }) {
  const result = {
    initialize: () => ({
      protocolVersion: params?.protocolVersion ?? '2025-11-25',
      capabilities: { tools: { listChanged: true }, prompts: { listChanged: true } },
      serverInfo: { name: 'scripted', version: '1' },
      instructions: server.instructions,
    }),
    ping: () => ({}),
    'tools/list': () => pageOf(server, 'tools', params?.cursor),
    'prompts/list': () => pageOf(server, 'prompts', params?.cursor),
    'tools/call': () => ({ content: [{ type: 'text', text: `called ${params?.name}` }] }),
    'prompts/get': () => ({ messages: [] }),
  }[method]?.();
  if (result) return resultText(id, result);
  return JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32601, message: 'Method not found' } });
}

function honestReply(server, { request, response, message }) {
  if (request.method === 'GET') {
    server.listeners.add(response);
    response.on('close', () => server.listeners.delete(response));
    return { headers: EVENTS_TYPE, body: ': open\n\n', leaveOpen: true };
  }
  if (request.method !== 'POST') return { status: 405 };
  if (!message) return { status: 400, headers: {}, body: 'not JSON' };
  const asking = [message].flat().filter((each) => each?.method && 'id' in each);
  const answers = asking.map((each) => answer(server, each));
  if (answers.length === 0) return { status: 202, headers: {} };
  const reply =
    server.format === 'events'
      ? { headers: EVENTS_TYPE, body: answers.map(event).join('') }
      : { headers: JSON_TYPE, body: Array.isArray(message) ? `[${answers.join(',')}]` : answers[0] };
  if (message.method !== 'initialize') return reply;
  return { ...reply, headers: { ...reply.headers, 'mcp-session-id': 'scripted' } };
}

/**
 * A Streamable HTTP server on loopback, at every path. These properties may be changed while it runs:
 *
 * - `tools`, `prompts`, `instructions`, `pageSize`, and `format` (`json` or `events`).
 * - `script({ request, response, body, message })` returns a reply for `sendRaw`, `true` when it answers by
 *   itself, or nothing for the honest reply.
 *
 * It notes what it receives: `requestCount`, `lastRequest`, and in `calls` how often each tool or prompt was
 * invoked. `listeners` holds the open GET streams. `reset(settings)` returns to how it started.
 */
export async function startMcpServer(initial = {}) {
  const defaults = { tools: [], prompts: [], instructions: undefined, pageSize: Infinity, format: 'json' };
  const fresh = () => ({ script: undefined, requestCount: 0, lastRequest: undefined, calls: new Map() });
  const server = { ...defaults, ...fresh(), ...initial, listeners: new Set() };

  async function serve(request, response) {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const exchange = { request, response, body, message: parsed(body) };
    server.requestCount++;
    server.lastRequest = exchange;
    for (const each of [exchange.message].flat()) {
      if (each?.method !== 'tools/call' && each?.method !== 'prompts/get') continue;
      server.calls.set(each.params?.name, (server.calls.get(each.params?.name) ?? 0) + 1);
    }
    const reply = (await server.script?.(exchange)) ?? honestReply(server, exchange);
    if (reply !== true) await sendRaw(response, reply);
  }

  const http = createServer({ keepAliveTimeout: 60_000 }, serve);
  await once(http.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  const origin = `http://127.0.0.1:${http.address().port}`;
  return Object.assign(server, {
    http,
    origin,
    url: `${origin}/mcp`,
    reset: (settings = {}) => void Object.assign(server, defaults, fresh(), initial, settings),
    async stop() {
      http.close().closeAllConnections();
      await once(http, 'close');
    },
  });
}
