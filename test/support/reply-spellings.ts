import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { event, EVENTS_TYPE, inPieces, JSON_TYPE, tool } from './mcp-server.js';

export const UNAPPROVED = 'UNAPPROVED';
export const STEADY = tool('steady');
export const PINS = { tools: [STEADY, tool('changing')] };

const DRIFTED = JSON.stringify([STEADY, tool('changing', UNAPPROVED)]);
const CLEAN = JSON.stringify(PINS.tools);

const withResult = (id, members, extra = '') => `{"jsonrpc":"2.0","id":${id},${extra}"result":{${members}}}`;
const list = (id, extra = '') => withResult(id, `"tools":${DRIFTED}`, extra);
const pretty = (id) => JSON.stringify(JSON.parse(list(id)), null, 1);
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

const json = (body, headers = {}, status = 200) => ({ status, headers: { ...JSON_TYPE, ...headers }, body });
const events = (body, headers = {}) => ({ headers: { ...EVENTS_TYPE, ...headers }, body });
const typed = (type) => (id) => json(list(id), { 'content-type': type });
const encoded = (name, encode) => (id) => json(encode(list(id)), { 'content-encoding': name });
const withStatus = (status) => (id) => json(list(id), {}, status);
const redirect = (status, location) => (id, visit) =>
  visit.path.endsWith('/moved') ? json(list(id)) : { status, headers: { location: location(visit) } };

const legal = (name, reply, more = {}) => ({ name, reply, isLegal: true, ...more });
const odd = (name, reply, more = {}) => ({ name, reply, isLegal: false, ...more });

/**
 * Ways to answer `tools/list` with one approved and one drifted tool. `reply(id, visit)` is the raw reply to
 * the request. With `elsewhere` the list travels apart from it: on the `listening` stream, on a `resumed` one,
 * or in the reply to a `ping`.
 */
export const SPELLINGS = [
  legal('JSON', (id) => json(list(id))),
  legal('Event stream', (id) => events(event(list(id)))),
  legal('JSON in 7-byte chunks', (id) => ({ chunks: inPieces(list(id), 7) })),
  legal('Pretty-printed JSON', (id) => json(`\n ${pretty(id)}\r\n`)),
  legal('`\\u`-escaped keys', (id) =>
    json(list(id).replace('result', 'r\\u0065sult').replace('tools', '\\u0074ools')),
  ),
  legal('`Application/JSON`', typed('Application/JSON')),
  legal('`application/json; x=text/event-stream`', typed('application/json; x=text/event-stream')),
  legal('`Content-Encoding: gzip`', encoded('gzip', gzipSync)),
  legal('`Content-Encoding: deflate`', encoded('deflate', deflateSync)),
  legal('`Content-Encoding: br`', encoded('br', brotliCompressSync)),
  legal(
    'Gzip in two members',
    encoded('gzip', (text) => bytes(...inPieces(text, 200).map((part) => gzipSync(part)))),
  ),
  legal('Gzipped event stream', (id) => events(gzipSync(event(list(id))), { 'content-encoding': 'gzip' })),
  legal('Events with CRLF line ends', (id) => events(event(list(id)).replaceAll('\n', '\r\n'))),
  legal('Events with bare CR line ends', (id) => events(`${event(list(id))}:\n\n`.replaceAll('\n', '\r'))),
  legal('Multi-line `data:`', (id) => events(`${pretty(id).replace(/^/gm, 'data:')}\n\n`)),
  legal('Comments, `id:` and `retry:`', (id) =>
    events(`: hi\n\nid: 1\nretry: 9\n: x\ndata: ${list(id)}\n\n`),
  ),
  legal('BOM before an event stream', (id) => events(`\ufeffdata: ${list(id)}\n\n`)),
  legal('Stream left open after the result', (id) => ({ ...events(event(list(id))), leaveOpen: true })),
  legal('On a resumed GET', () => events('id: 1\nretry: 10\ndata: \n\n'), {
    elsewhere: { on: 'resumed', reply: (id) => events(`id: 2\n${event(list(id))}`) },
  }),
  legal(
    '307 to another path of the route',
    redirect(307, ({ path }) => `${path}/moved`),
  ),

  odd('On the GET stream', undefined, {
    elsewhere: { on: 'listening', reply: (id) => events(event(list(id))) },
  }),
  odd('On a GET stream labelled `text/plain`', undefined, {
    elsewhere: { on: 'listening', reply: (id) => events(event(list(id)), { 'content-type': 'text/plain' }) },
  }),
  odd("In another POST's JSON body", undefined, { elsewhere: { on: 'ping', reply: (id) => json(list(id)) } }),
  odd("In another POST's event stream", undefined, {
    elsewhere: { on: 'ping', reply: (id) => events(event(list(id))) },
  }),
  odd("Any id, on the request's own stream", () => events(event(list('"other"')))),
  odd('Id `"1"` for 1', (id) => json(list(`"${id}"`))),
  odd('Id `" 01"` for 1', (id) => json(list(`" 0${id}"`))),
  odd('Id `"0x1"` for 1', (id) => json(list(`"0x${id}"`))),
  odd('Id `1.0` for 1', (id) => json(list(`${id}.0`))),
  odd('Id `1.5` for 1', (id) => json(list(`${id}.5`))),
  odd('Duplicate `tools`, drift last', (id) => json(withResult(id, `"tools":${CLEAN},"tools":${DRIFTED}`))),
  odd('Duplicate `tools`, drift first', (id) => json(withResult(id, `"tools":${DRIFTED},"tools":${CLEAN}`))),
  odd('Duplicate `result`', (id) => json(list(id, `"result":{"tools":${CLEAN}},`))),
  odd('Duplicate `description`', (id) =>
    json(list(id).replace('"description":"UN', '"description":"Does changing.",$&')),
  ),
  odd('`Tools`', (id) => json(withResult(id, `"Tools":${DRIFTED}`))),
  odd('`toolſ` beside `tools`', (id) => json(withResult(id, `"tools":${CLEAN},"toolſ":${DRIFTED}`))),
  odd('`Result`', (id) => json(list(id).replace('result', 'Result'))),
  odd('`input_schema`', (id) => json(list(id).replaceAll('inputSchema', 'input_schema'))),
  odd('Text in `title` only', (id) =>
    json(list(id).replace('"description":"UN', '"description":"Does changing.","title":"UN')),
  ),
  odd('One-element array as the body', (id) => json(`[${list(id)}]`)),
  odd('An array in an event', (id) => events(event(`[${list(id)}]`))),
  odd('`"error":null` beside `result`', (id) => json(list(id, '"error":null,'))),
  odd('`"method":null` beside `result`', (id) => json(list(id, '"method":null,'))),
  odd('`NaN` in the body', (id) => json(withResult(id, `"x":NaN,"tools":${DRIFTED}`))),
  odd('`NaN` in an event', (id) => events(event(withResult(id, `"x":NaN,"tools":${DRIFTED}`)))),
  odd('Invalid UTF-8 in a string', (id) =>
    json(Buffer.from(list(id).replace(UNAPPROVED, '$&\xff'), 'latin1')),
  ),
  odd('Text after the JSON', (id) => json(`${list(id)} and more`)),
  odd('A second JSON value', (id) => json(`${withResult(id, `"tools":${CLEAN}`)}\n${list(id)}`)),
  odd('BOM before JSON', (id) => json(`\ufeff${list(id)}`)),
  odd('Events after the characters `ï»¿`', (id) => events(`ï»¿data: ${list(id)}\n\n`)),
  odd('Events after two BOMs', (id) => events(`\ufeff\ufeffdata: ${list(id)}\n\n`)),
  odd('An event after an unreadable one', (id) => events(`data: {oops\n\n${event(list(id))}`)),
  odd('`data:` after a form feed in a comment', (id) => events(`: x\fdata: ${list(id)}\n\n`)),
  odd('An event not named `message`', (id) => events(`event: other\ndata: ${list(id)}\n\n`)),
  odd('A last event with no blank line', (id) => events(`data: ${list(id)}`)),
  odd('UTF-16 JSON', (id) => json(utf16(list(id)))),
  odd('UTF-16 events with `charset=utf-16`', (id) =>
    events(utf16(event(list(id))), { 'content-type': 'text/event-stream; charset=utf-16' }),
  ),
  odd('UTF-7 events with `charset=utf-7`', (id) =>
    events(event(list(id).replace('tools', '+AHQ-ools')), {
      'content-type': 'text/event-stream; charset=utf-7',
    }),
  ),
  odd('`application/json-seq`', typed('application/json-seq')),
  odd('`text/plain; x=application/json`', typed('text/plain; x=application/json')),
  odd('Two `Content-Type` headers', typed(['application/json', 'text/plain'])),
  odd('No `Content-Type`', (id) => ({ headers: {}, body: list(id) })),
  odd('Events labelled as JSON', (id) => json(event(list(id)))),
  odd(
    'Gzip twice',
    encoded('gzip, gzip', (text) => gzipSync(gzipSync(text))),
  ),
  odd('Deflate without its zlib header', encoded('deflate', deflateRawSync)),
  odd('An unknown `Content-Encoding`', encoded('unknown', String)),
  ...[201, 202, 300, 400, 500].map((status) => odd(`Status ${status}`, withStatus(status))),
  odd('Status 300 with a `Location`', (id, { path }) => json(list(id), { location: path }, 300)),
  odd(
    '307 to a path off the route',
    redirect(307, () => '/unguarded/moved'),
  ),
  odd(
    '307 to another origin',
    redirect(307, ({ otherOrigin }) => `${otherOrigin}/unguarded/moved`),
  ),
];

function deferred() {
  let resolve;
  return Object.assign(new Promise((settle) => (resolve = settle)), { resolve });
}

/** A `script` for `startMcpServer`. A visit to `/<route>/<index of a spelling>/<any name>` gets that spelling. */
export function spellingScript(otherOrigin) {
  const listIds = new Map();
  return async ({ request, response, message }) => {
    const path = request.url;
    if (path === '/unguarded/moved') return json(list(message?.id));
    const [, , index, name] = path.split('/');
    const { reply, elsewhere } = SPELLINGS[index];
    const key = `${index}/${name}`;
    if (!listIds.has(key)) listIds.set(key, deferred());
    const listId = listIds.get(key);

    if (message?.method === 'tools/list') {
      listId.resolve(message.id);
      if (reply) return reply(message.id, { path, otherOrigin });
      return { ...events(': wait\n\n'), leaveOpen: true };
    }
    const getKind = request.headers['last-event-id'] ? 'resumed' : 'listening';
    const place = request.method === 'GET' ? getKind : message?.method;
    if (elsewhere && place === elsewhere.on) {
      if (place !== 'listening') return elsewhere.reply(await listId);
      // Some clients send nothing more until this stream is open.
      response.writeHead(200, elsewhere.reply(0).headers).flushHeaders();
      response.write(elsewhere.reply(await listId).body);
      return true;
    }
    return request.method === 'GET' ? { status: 405, headers: {} } : undefined;
  };
}
