import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const tool = (name, description = `Does ${name}.`, more = {}) => ({
  name,
  description,
  inputSchema: { type: 'object' },
  ...more,
});

export const reply = ({ id }, result) => ({ jsonrpc: '2.0', id, result });
export const refusal = ({ id }, code, message = 'no') => ({ jsonrpc: '2.0', id, error: { code, message } });
export const event = (message) => `data: ${JSON.stringify(message)}\n\n`;

export function sendJson(response, body, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' });
  return response.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
}

export function openStream(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  return response;
}

/** The plain answer of a 2025 server that offers these. */
export function answer(message, { tools = [], prompts = undefined, instructions = undefined }) {
  if (message.method === 'initialize') {
    const capabilities = { tools: {}, prompts: prompts && {} };
    return reply(message, { protocolVersion: '2025-11-25', capabilities, instructions });
  }
  if (message.method === 'tools/list') return reply(message, { tools });
  if (message.method === 'prompts/list' && prompts) return reply(message, { prompts });
  return refusal(message, -32601);
}

/**
 * Serves `server.offer`, which a test may change. `script({ message, request, response })` goes first, and
 * returns something when it has dealt with the request.
 */
async function startScriptedServer(offer = {}, script = () => undefined) {
  const requests = [];
  const http = createServer(async (request, response) => {
    const body = await text(request).catch(() => '');
    const message = body ? JSON.parse(body) : {};
    requests.push({ message, method: request.method, url: request.url, headers: request.headers });
    if (await script({ message, request, response })) return;
    if (request.method !== 'POST') response.writeHead(405).end();
    else if (message.id === undefined || !message.method) response.writeHead(202).end();
    else sendJson(response, answer(message, server.offer));
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${http.address().port}`;
  const server = {
    offer,
    requests,
    origin,
    url: `${origin}/mcp`,
    stop: () => http.close().closeAllConnections(),
  };
  return server;
}

/** A `startScriptedServer` whose servers stop after each test. */
export function scriptedServers() {
  const servers = [];
  afterEach(() => servers.splice(0).forEach((server) => server.stop()));
  return async (...args) => {
    const server = await startScriptedServer(...args);
    servers.push(server);
    return server;
  };
}
