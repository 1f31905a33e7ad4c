import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expectDocumented } from '../support/doc-table.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { inEachMode, startGuarded } from '../support/guarded.js';
import { post, rpc, send } from '../support/mcp-requests.js';
import { inPieces, startMcpServer, tool } from '../support/mcp-server.js';

/** Request bodies whole, and in chunks. */
const WIRINGS = ['generated', 'streamed'];

const call = (name, id = 1) => JSON.stringify(rpc('tools/call', { name, arguments: {} }, id));
const BAD = call('unpinned');
const GOOD = call('steady');
const typed = (type, body) => ({ body, headers: { 'content-type': type, accept: '*/*' } });
const coded = (name, body) => ({ body, headers: { 'content-encoding': name } });
const base64 = (text) => `=?base64?${Buffer.from(text).toString('base64')}?=`;

/** Spellings that every server reads alike, of a call with the given text. */
const PLAIN = {
  'as it is': (text) => ({ body: text }),
  'with escapes': (text) => ({ body: text.replace('s/c', 's\\/\\u0063').replace('name', 'n\\u0061me') }),
  'pretty-printed': (text) => ({ body: ` \r\n${JSON.stringify(JSON.parse(text), null, '\t')}\n` }),
  'in slow pieces': (text) => ({ chunks: inPieces(text, 30), pauseMs: 30 }),
  'after a BOM': (text) => ({ body: `\ufeff${text}` }),
  'as text/plain': (text) => typed('text/plain', text),
  'as a form': (text) => typed('application/x-www-form-urlencoded', text),
  'with gzip': (text) => coded('gzip', gzipSync(text)),
  'with deflate': (text) => coded('deflate', deflateSync(text)),
  'with br': (text) => coded('br', brotliCompressSync(text)),
  'by PUT': (text) => ({ method: 'PUT', body: text }),
  'as a notification': (text) => ({ body: text.replace('"id":1,', '') }),
  'without jsonrpc': (text) => ({ body: text.replace('"jsonrpc":"2.0",', '') }),
  'last in a batch': (text) => ({ body: `[${call('steady', 2)},${text}]` }),
  'after a megabyte of arguments': (text) => ({
    body: text.replace('"params":{', `$&"_meta":{"x":"${'x'.repeat(2 ** 20)}"},`),
  }),
  'with mirrored headers': (text) => ({
    body: text,
    headers: { 'mcp-method': 'tools/call', 'mcp-name': base64(JSON.parse(text).params.name) },
  }),
};

/** Spellings in which some server would find a call to `unpinned`. */
const AMBIGUOUS = {
  'duplicate name, last': { body: GOOD.replace('"arguments"', '"name":"unpinned",$&') },
  'duplicate name, first': { body: BAD.replace('"arguments"', '"name":"steady",$&') },
  'duplicate method': { body: BAD.replace('"params"', '"method":"ping",$&') },
  'duplicate params': { body: BAD.replace(/}$/, ',"params":{"name":"steady"}}') },
  'Name beside name': { body: GOOD.replace('"arguments"', '"Name":"unpinned",$&') },
  'METHOD for method': { body: BAD.replace('method', 'METHOD') },
  'paramſ beside params': { body: GOOD.replace(/}$/, ',"paramſ":{"name":"unpinned"}}') },
  'Tools/Call': { body: BAD.replace('tools/call', 'Tools/Call') },
  'the method in an array': { body: BAD.replace('"tools/call"', '[$&]') },
  'the name in an array': { body: BAD.replace('"unpinned"', '[$&]') },
  'params by position': { body: JSON.stringify(rpc('tools/call', ['unpinned', {}])) },
  'a message by position': { body: JSON.stringify(['2.0', 1, 'tools/call', { name: 'unpinned' }]) },
  'a name in another case': { body: call('Steady') },
  'a name with a trailing space': { body: call('steady ') },
  'a second value': { body: `${GOOD}\n${BAD}` },
  NaN: { body: BAD.replace('{}', '{"x":NaN}') },
  'a comment first': typed('text/plain', `/**/${BAD}`),
  'a trailing comma': { body: BAD.replace(/}$/, ',}') },
  'invalid UTF-8': { body: Buffer.from(call('ste\xffady'), 'latin1') },
  'UTF-16': typed('text/plain', Buffer.from(BAD, 'utf16le')),
  'UTF-7': typed('application/json; charset=utf-7', BAD.replace('method', '+AG0-ethod')),
  'an unknown encoding': coded('zstd', BAD),
  'gzip twice': coded('gzip, gzip', gzipSync(gzipSync(BAD))),
  'gzip in name only': coded('gzip', BAD),
  'a contradicting Mcp-Name': { body: GOOD, headers: { 'mcp-name': 'unpinned' } },
  'a contradicting encoded Mcp-Name': { body: GOOD, headers: { 'mcp-name': base64('unpinned') } },
  'a contradicting Mcp-Method': { body: rpc('ping'), headers: { 'mcp-method': 'tools/call' } },
};

/** By their rows in docs/protocol.md. */
const DOCUMENTED = {
  'A call, or the reply to a request': { body: BAD },
  'The same on HTTP+SSE, as the fallback': {
    path: '/messages?sessionId=1',
    headers: { accept: '*/*' },
    body: BAD,
  },
  'The reply to `server/discover`': { body: rpc('server/discover') },
  'A notification': PLAIN['as a notification'](BAD),
  'A request with duplicate or case-variant keys': AMBIGUOUS['Name beside name'],
  'A request that is not strict JSON in UTF-8': AMBIGUOUS['a trailing comma'],
  'A request whose `Mcp-*` header contradicts its body': AMBIGUOUS['a contradicting Mcp-Name'],
  'A request in an unknown encoding': AMBIGUOUS['an unknown encoding'],
  'A request past a limit': { body: '['.repeat(200) },
};

const bytesOf = ({ body, chunks }) =>
  chunks ? Buffer.concat(chunks) : Buffer.from(body.jsonrpc ? JSON.stringify(body) : body);

describeWithEnvoy('the call gate', () => {
  let server, gateway;

  beforeAll(async () => {
    server = await startMcpServer({ script: () => ({ body: '{"jsonrpc":"2.0","id":1,"result":{}}' }) });
    const assets = inEachMode({ pins: { tools: [tool('steady')] } });
    gateway = await startGuarded({ upstream: server.origin, assets, wirings: WIRINGS });
  });
  beforeEach(() => server.reset());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  describe.each(WIRINGS)('under the %s wiring', (wiring) => {
    async function expectRefused(request) {
      const { message } = await send(gateway.at('enforce', wiring), request);
      expect(message.error.message).toMatch(/^driftgate: /);
      expect(server.requestCount).toBe(0);
    }

    async function expectForwarded(mode, request) {
      server.reset();
      expect((await send(gateway.at(mode, wiring), request)).status).toBe(200);
      expect(server.lastRequest.body.equals(bytesOf(request))).toBe(true);
    }

    test.each(Object.keys(PLAIN))('judges a call %s', async (name) => {
      await expectRefused(PLAIN[name](BAD));
      await expectForwarded('enforce', PLAIN[name](GOOD));
    });

    test.each(Object.keys(AMBIGUOUS))('refuses %s, but only in enforce', async (name) => {
      await expectRefused(AMBIGUOUS[name]);
      await expectForwarded('warn', AMBIGUOUS[name]);
      await expectForwarded('observe', AMBIGUOUS[name]);
    });

    test('never lets the server have a second value that comes late', async () => {
      const chunks = [GOOD, BAD].map((text) => Buffer.from(text));
      await send(gateway.at('enforce', wiring), { chunks, pauseMs: 150 });
      expect(server.requestCount).toBe(0);
    });
  });

  test.each(['9007199254740993', '"9007199254740993"', '0', '""', '-1'])(
    'answers under the id %s',
    async (id) => {
      const { text } = await post(gateway.at('enforce'), BAD.replace('"id":1', `"id":${id}`));
      expect(text).toContain(`"id":${id},`);
    },
  );

  test('refuses with the statuses and codes that the docs give', async () => {
    server.script = () => ({ headers: { 'content-type': 'text/html' }, body: '<p>' });
    const [statuses, codes] = [new Map(), new Map()];
    for (const [row, { path, ...request }] of Object.entries(DOCUMENTED)) {
      const { status, message } = await send(gateway.at('enforce', 'generated', path), request);
      statuses.set(row, String(status));
      codes.set(row, String(message.error.code));
    }
    expectDocumented('docs/protocol.md', 'Refused', 'Status', statuses);
    expectDocumented('docs/protocol.md', 'Refused', 'Code', codes);
  });

  test('answers every call of a refused batch', async () => {
    const { messages } = await post(
      gateway.at('enforce'),
      `[${call('steady', 'a')},${call('unpinned', 'b')}]`,
    );
    expect(messages.map(({ id, error }) => [id, error.data.class])).toEqual([
      ['a', 'unpinned_tool'],
      ['b', 'unpinned_tool'],
    ]);
  });

  test('forwards the headers of the protocol', async () => {
    const headers = {
      'mcp-session-id': 'abc',
      'mcp-protocol-version': '2025-11-25',
      'mcp-param-region': 'eu',
      authorization: 'Bearer example',
    };
    await post(gateway.at('enforce'), GOOD, headers);
    expect(server.lastRequest.request.headers).toMatchObject(headers);
  });
});
