import { gunzipSync, gzipSync } from 'node:zlib';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { inEachMode, SOUND_WIRINGS, startGuarded } from '../support/guarded.js';
import { callTool, listTools, messagesIn, post, rpc, send, watch } from '../support/mcp-requests.js';
import { EVENTS_TYPE, framed, inPieces, resultText, startMcpServer, tool } from '../support/mcp-server.js';

const MIB = 2 ** 20;
const limits = { maxMessageBytes: MIB, maxHeldBytes: 3 * MIB };
const steady = tool('steady');
const CALL = rpc('tools/call', { name: 'steady' });

const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const padding = (bytes) => `"${'x'.repeat(bytes)}"`;
const replyWith = (json) => `{"jsonrpc":"2.0","id":1,"result":{"x":${json}}}`;
const callWith = (json) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"steady","x":${json}}}`;
const gzipped = ({ headers, body }) => ({
  headers: { ...headers, 'content-encoding': 'gzip' },
  body: gzipSync(body),
});
const chunked = ({ headers, body }) => ({ headers, chunks: inPieces(body, 2 ** 16) });

/** Each is past a limit, and within Envoy's buffer, which is 1 MiB more. */
const EXCESSES = {
  'too large': [padding(1.5 * MIB), (sent) => sent, /maxMessageBytes/],
  'too large, in chunks': [padding(1.5 * MIB), chunked, /maxMessageBytes/],
  'too large once inflated': [padding(8 * MIB), gzipped, /maxMessageBytes/],
  'too deep': [nested(127), (sent) => sent, /128/],
};

const bytesOf = ({ body, chunks }) => (chunks ? Buffer.concat(chunks) : Buffer.from(body));

describeWithEnvoy('limits', () => {
  let server, gateway;

  beforeAll(async () => {
    server = await startMcpServer({ tools: [steady] });
    const assets = inEachMode({ pins: { tools: [steady] } });
    gateway = await startGuarded({
      upstream: server.origin,
      assets,
      wirings: SOUND_WIRINGS,
      config: { limits },
    });
  });
  beforeEach(() => server.reset());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  describe.each(SOUND_WIRINGS)('under the %s wiring', (wiring) => {
    const at = (mode) => gateway.at(mode, wiring);

    test.each(['json', 'events'])('a call and a reply just within them pass, as %s', async (format) => {
      for (const json of [padding(MIB - 200), nested(126)]) {
        const sent = framed(format, replyWith(json));
        server.script = () => sent;
        expect((await post(at('enforce'), callWith(json))).text === sent.body).toBe(true);
      }
    });

    describe.each(Object.entries(EXCESSES))('%s', (_, [json, spell, cause]) => {
      test.each(['json', 'events'])(
        'a %s reply becomes an error in enforce, and passes otherwise',
        async (format) => {
          const sent = spell(framed(format, replyWith(json)));
          server.script = () => sent;
          const reply = await post(at('enforce'), CALL);
          const text = reply.headers['content-encoding'] ? String(gunzipSync(reply.bytes)) : reply.text;
          expect(messagesIn(text, reply.headers['content-type'])).toMatchObject([
            { id: 1, error: { message: expect.stringMatching(cause), data: { class: 'unchecked' } } },
          ]);
          for (const mode of ['warn', 'observe']) {
            expect([mode, (await post(at(mode), CALL)).bytes.equals(bytesOf(sent))]).toEqual([mode, true]);
          }
        },
      );

      test('a request is refused in enforce, and passes otherwise', async () => {
        const sent = spell({ headers: {}, body: callWith(json) });
        server.script = () => ({ body: resultText(1, {}) });
        const { status, message } = await send(at('enforce'), sent);
        expect([status, message.error.message, server.requestCount]).toEqual([
          413,
          expect.stringMatching(cause),
          0,
        ]);
        expect((await send(at('observe'), sent)).status).toBe(200);
        expect(server.lastRequest.body.equals(bytesOf(sent))).toBe(true);
      });
    });
  });

  test.each(['warn', 'observe'])('%s has reported what went unchecked', async (mode) => {
    server.script = () => ({ body: replyWith(nested(200)) });
    await post(gateway.at(mode), CALL);
    expect(await gateway.evidenceOf(mode)).toContainEqual(
      expect.objectContaining({ class: 'unchecked', decision: 'allowed' }),
    );
  });

  test.each(['enforce', 'observe'])(
    "past Envoy's buffer, Envoy answers for what it holds whole, in %s",
    async (mode) => {
      const json = padding(3 * MIB);
      const request = await send(gateway.at(mode), chunked({ body: callWith(json) }));
      expect([request.status, request.text, server.requestCount]).toEqual([413, 'Payload Too Large', 0]);
      server.script = () => chunked(framed('json', replyWith(json)));
      expect((await post(gateway.at(mode, 'buffered'), CALL)).status).toBe(500);
    },
  );

  test.each(['generated', 'override', 'streamed'])(
    'warn passes a list of any size, under the %s wiring',
    async (wiring) => {
      for (const format of ['json', 'events']) {
        const whole = framed(format, replyWith(padding(6 * MIB)));
        for (const sent of [whole, chunked(whole)]) {
          server.script = () => sent;
          const { status, bytes } = await post(gateway.at('warn', wiring), rpc('tools/list'));
          expect([format, status, bytes.length]).toEqual([format, 200, whole.body.length]);
        }
      }
    },
  );

  test('unfinished events share one budget, which is given back', async () => {
    server.script = () => ({
      headers: EVENTS_TYPE,
      body: `data: {"x":"${'x'.repeat(0.9 * MIB)}`,
      leaveOpen: true,
    });
    const streams = await Promise.all([1, 2, 3, 4].map(() => watch(gateway.at('enforce'), { body: CALL })));
    await eventually(() => expect(streams.map(({ text }) => text).join()).toMatch(/maxHeldBytes/));
    for (const stream of streams) stream.close();
    server.script = () => ({ body: replyWith(padding(0.9 * MIB)) });
    await eventually(async () => {
      const replies = await Promise.all([1, 2, 3].map(() => callTool(gateway.at('enforce'), 'steady')));
      expect(replies.map(({ message }) => message.error)).toEqual([undefined, undefined, undefined]);
    });
    server.reset();
    expect(await listTools(gateway.at('enforce'))).toEqual([steady]);
  });
});
