import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGzip, gunzipSync } from 'node:zlib';
import { describeWithEnvoy } from '../support/envoy.js';
import { peakMegabytes, reservedCodeBytes } from '../support/memory.js';
import { eventually } from '../support/eventually.js';
import { inEachMode, startGuarded } from '../support/guarded.js';
import { callTool, listTools, messagesIn, open, rpc, send, watch } from '../support/mcp-requests.js';
import {
  event,
  EVENTS_TYPE,
  framed,
  JSON_TYPE,
  resultText,
  startMcpServer,
  tool,
} from '../support/mcp-server.js';
import { describeNeeding } from '../support/requirements.js';

const MIB = 2 ** 20;
const IDLE_STREAMS = 5000;
const CAP_MEGABYTES = 512;
const FIVE_MINUTES = 300_000;

const steady = tool('steady');
const DRIFTED = [steady, tool('added')];
const CALL = rpc('tools/call', { name: 'steady' });
const REPLY_START = '{"jsonrpc":"2.0","id":1,"result":{"x":';
const CALL_START = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"steady","x":';
const DEEP = `${'['.repeat(100_000)}${']'.repeat(100_000)}}}`;
const GZIP = { 'content-encoding': 'gzip' };

function reportedPeak(pid) {
  const megabytes = peakMegabytes(pid);
  process.stderr.write(`${Math.round(megabytes)} MB at most: ${expect.getState().currentTestName}\n`);
  return megabytes;
}

function* gigabyte(start, end = '"}}') {
  const piece = Buffer.alloc(MIB, 'x');
  yield `${start}"`;
  for (let count = 0; count < 1024; count++) yield piece;
  yield end;
}

const bomb = (start) => buffer(Readable.from(gigabyte(start)).pipe(createGzip()));

async function startBoth(wirings) {
  const server = await startMcpServer({ tools: DRIFTED });
  const assets = inEachMode({ pins: { tools: [steady] } });
  return [server, await startGuarded({ upstream: server.origin, assets, wirings })];
}

describeWithEnvoy('5,000 idle event streams', () => {
  let server, gateway;
  beforeAll(async () => ([server, gateway] = await startBoth()));
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test(
    'are held under 400 MB while calls flow, and each is still guarded',
    async () => {
      const url = gateway.at('enforce');
      const streams = [];
      while (streams.length < IDLE_STREAMS) {
        streams.push(
          ...(await Promise.all(Array.from({ length: 100 }, () => watch(url, { method: 'GET' })))),
        );
      }
      for (let round = 0; round < 500; round++) {
        const replies = await Promise.all(Array.from({ length: 20 }, () => callTool(url, 'steady')));
        expect(replies.filter(({ message }) => !message.result)).toEqual([]);
      }

      expect(server.listeners.size).toBe(IDLE_STREAMS);
      for (const listener of server.listeners) listener.write(event(resultText(1, { tools: DRIFTED })));
      const expected = `: open\n\n${event(resultText(1, { tools: [steady] }))}`;
      await eventually(() =>
        expect(streams.filter(({ text }) => text === expected).length).toBe(IDLE_STREAMS),
      );
      expect(reportedPeak(gateway.pid)).toBeLessThan(400);

      for (const stream of streams) stream.close();
      await eventually(async () => expect(await gateway.metrics()).toMatch(/^driftgate_open_streams 0$/m));
    },
    FIVE_MINUTES,
  );
});

describeNeeding('prlimit')('a process capped at 512 MB', () => {
  describeWithEnvoy('with the default limits', () => {
    const WIRINGS = ['generated', 'streamed'];
    let server, gateway, bombs;

    beforeAll(async () => {
      [server, gateway] = await startBoth(WIRINGS);
      execFileSync('prlimit', [
        `--pid=${gateway.pid}`,
        `--data=${CAP_MEGABYTES * 1e6 + reservedCodeBytes(gateway.pid)}`,
      ]);
      const [call, json, events] = await Promise.all(
        [CALL_START, REPLY_START, `data: ${REPLY_START}`].map(bomb),
      );
      bombs = { call, json, events };
    }, FIVE_MINUTES);
    afterEach(async () => {
      server.reset();
      expect(await listTools(gateway.at('enforce'))).toEqual([steady]);
      expect(reportedPeak(gateway.pid)).toBeLessThan(CAP_MEGABYTES);
    });
    afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

    const REQUESTS = {
      '1 GB': () => ({ chunks: gigabyte(CALL_START) }),
      'a gzip bomb': () => ({ headers: GZIP, body: bombs.call }),
      '100,000 levels': () => ({ body: CALL_START + DEEP }),
    };
    const REPLIES = {
      '1 GB of JSON': () => ({ chunks: gigabyte(REPLY_START) }),
      'a 1 GB event': () => ({ headers: EVENTS_TYPE, chunks: gigabyte(`data: ${REPLY_START}`) }),
      'a gzip bomb of JSON': () => ({ headers: { ...JSON_TYPE, ...GZIP }, body: bombs.json }),
      'a gzip bomb of events': () => ({ headers: { ...EVENTS_TYPE, ...GZIP }, body: bombs.events }),
      '100,000 levels of JSON': () => framed('json', REPLY_START + DEEP),
      '100,000 levels in an event': () => framed('events', REPLY_START + DEEP),
    };

    describe.each(WIRINGS)('under the %s wiring', (wiring) => {
      test.each(Object.keys(REQUESTS))('refuses a request of %s', async (name) => {
        const { status } = await send(gateway.at('enforce', wiring), REQUESTS[name]());
        expect(status).toBe(413);
        expect(server.calls.size).toBe(0);
      });

      test.each(Object.keys(REPLIES))('refuses %s as a reply', async (name) => {
        server.script = REPLIES[name];
        const response = await open(gateway.at('enforce', wiring), { body: CALL });
        const [first] = await response.take(1).toArray();
        const text = String(response.headers['content-encoding'] ? gunzipSync(first) : first);
        expect(messagesIn(text, response.headers['content-type'])).toMatchObject([
          { id: 1, error: { data: { class: 'unchecked' } } },
        ]);
      });
    });

    const many = (entry) => entry.repeat(Math.floor((30 * MIB) / entry.length));
    const CROWDS = {
      'a list': () => `{"id":1,"result":{"tools":[${many('0,')}0]}}`,
      'one descriptor': () =>
        `{"id":1,"result":{"tools":[{"name":"steady","inputSchema":{"enum":[${many('{},')}0]}}]}}`,
      'a batch of lists': () => `[${Array(100).fill(`{"result":{"tools":[${'0,'.repeat(99_999)}0]}}`)}]`,
      'a batch': () => `[${many('{},')}0]`,
      'a result': () => `{"id":1,"result":{${many('"a":0,')}"tools":[{"name":"added"}]}}`,
    };

    test.each(Object.keys(CROWDS))(
      'survives 30 MB of tiny values in %s',
      async (name) => {
        server.script = () => ({ body: CROWDS[name]() });
        const { status, text } = await send(gateway.at('enforce'), { body: rpc('tools/list') });
        expect([status, text.includes('"added"')]).toEqual([200, false]);
      },
      FIVE_MINUTES,
    );

    test('refuses 16 gzip bombs at once', async () => {
      server.script = REPLIES['a gzip bomb of JSON'];
      const replies = await Promise.all(
        Array.from({ length: 16 }, () => callTool(gateway.at('enforce'), 'steady')),
      );
      expect(replies.filter(({ bytes }) => bytes.length > 1000)).toEqual([]);
    });

    test(
      'passes 1 GB in observe',
      async () => {
        server.script = REPLIES['1 GB of JSON'];
        const response = await open(gateway.at('observe'), { body: CALL });
        expect(await response.reduce((sum, chunk) => sum + chunk.length, 0)).toBe(
          REPLY_START.length + 1024 * MIB + 4,
        );
      },
      FIVE_MINUTES,
    );
  });
});
