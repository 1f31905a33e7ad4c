import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';

export const MCP_HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
};

export const rpc = (method, params = undefined, id = 1) => ({ jsonrpc: '2.0', id, method, params });

/** The JSON-RPC messages in the text of a reply, read as a client reads them. */
export function messagesIn(text, contentType = '') {
  if (!contentType.startsWith('text/event-stream')) return [JSON.parse(text)].flat();
  const messages = [];
  const onEvent = ({ event = 'message', data }) =>
    event === 'message' && data && messages.push(JSON.parse(data));
  createParser({ onEvent }).feed(text);
  return messages;
}

/**
 * Sends a request and resolves to the response once its headers have come. Unlike `fetch` it follows no
 * redirect and decodes nothing. `body` is a message, text or bytes; `chunks` is any iterable in its place.
 */
export async function open(
  url,
  { method = 'POST', headers = {}, body, chunks, pauseMs, trailers, agent } = {},
) {
  const outgoing = request(url, { method, headers: { ...MCP_HEADERS, ...headers }, agent: agent ?? false });
  const answered = once(outgoing, 'response');
  // A proxy may answer, and close, before a large body has been sent.
  outgoing.on('error', () => undefined);
  const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
  if (chunks) void writeChunks(outgoing, { chunks, pauseMs, trailers });
  else outgoing.end(isRaw ? body : JSON.stringify(body));
  const [response] = await answered;
  return response;
}

async function writeChunks(outgoing, { chunks, pauseMs, trailers }) {
  for await (const chunk of chunks) {
    if (outgoing.destroyed || outgoing.res) return;
    if (!outgoing.write(chunk)) await new Promise((resolve) => outgoing.once('drain', resolve));
    if (pauseMs) await sleep(pauseMs);
  }
  if (trailers) outgoing.addTrailers(trailers);
  outgoing.end();
}

/** `open`, then the whole reply. */
export async function send(url, options) {
  const response = await open(url, options);
  const bytes = await buffer(response);
  const { statusCode: status, headers, trailers } = response;
  return {
    status,
    headers,
    trailers,
    bytes,
    get text() {
      return bytes.toString();
    },
    get messages() {
      return messagesIn(this.text, headers['content-type']);
    },
    get message() {
      return this.messages.at(-1);
    },
  };
}

export const post = (url, body, headers = {}) => send(url, { body, headers });
export const callTool = (url, name) => post(url, rpc('tools/call', { name, arguments: {} }));
export const listTools = async (url) => (await post(url, rpc('tools/list'))).message.result.tools;

/** `open`, with a reply that fills as it comes. `ended` resolves to whether it ended cleanly. */
export async function watch(url, options) {
  const response = await open(url, options);
  const stream = {
    status: response.statusCode,
    headers: response.headers,
    text: '',
    get messages() {
      return messagesIn(stream.text, response.headers['content-type']);
    },
    ended: new Promise((resolve) => response.on('close', () => resolve(response.complete))),
    close: () => void response.destroy(),
  };
  response.setEncoding('utf8').on('data', (text) => (stream.text += text));
  response.on('error', () => undefined);
  return stream;
}
