import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startDemoServer } from '../../src/demo/server/start.js';
import { parseLockBytes } from '../../src/pins/lock-file.js';
import { describeEachClient } from '../support/clients/official-clients.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { inEachMode, MODES, pinned, startGuarded } from '../support/guarded.js';
import { framed, resultText, startMcpServer, tool } from '../support/mcp-server.js';
import { startSdkServer } from '../support/servers/sdk-server.js';

const WIRINGS = ['generated', 'override', 'streamed'];
const PATHS = { streamable: '/mcp', sse: '/sse' };
const PAGED = ['a', 'b', 'c', 'd', 'e'].map((name) => tool(name));

const namesIn = ({ tools, error }) => tools?.map(({ name }) => name) ?? error;

/** Pins as they would be if the server had since changed its instructions and one tool. */
function outdated(lockText, changed) {
  const lock = parseLockBytes(Buffer.from(lockText), 'the lock');
  const tools = lock.tools.map((each) =>
    each.name === changed ? { ...each, description: 'As it was.' } : each,
  );
  return { ...lock, tools, instructions: ['As they were.'] };
}

describeWithEnvoy('each revision and transport', () => {
  let everything, stateless, scripted, gateway;

  beforeAll(async () => {
    [everything, stateless, scripted] = await Promise.all([
      startSdkServer('everything'),
      startDemoServer('127.0.0.1:0'),
      startMcpServer({ tools: PAGED.with(2, tool('c', 'Changed.')).with(3, tool('new')), pageSize: 2 }),
    ]);
    const onStateless = { upstream: `http://${stateless.address}`, stripPrefix: true };
    const [lock, legacyLock, statelessLock] = await Promise.all(
      [`${everything.origin}/mcp`, `${everything.origin}/sse`, `${onStateless.upstream}/mcp`].map(pinned),
    );
    expect(legacyLock).toBe(lock);
    gateway = await startGuarded({
      upstream: everything.origin,
      wirings: WIRINGS,
      assets: {
        ...inEachMode({ pins: lock, enforce: { allowRemovedTools: false } }),
        drifted: { pins: outdated(lock, 'get-tiny-image') },
        stateless: { pins: statelessLock, ...onStateless },
        'stateless-drifted': { pins: outdated(statelessLock, 'lookup_account'), ...onStateless },
        paged: { pins: { tools: PAGED }, upstream: scripted.origin, enforce: { allowRemovedTools: false } },
      },
    });
  });
  afterAll(() => Promise.all([gateway?.stop(), everything?.stop(), stateless?.close(), scripted?.stop()]));

  describeEachClient((client, visit) => {
    describe.each(Object.keys(PATHS))('on server-everything, over %s', (transport) => {
      const job = { transport, call: 'get-tiny-image' };
      let directly;
      beforeAll(async () => {
        directly = await visit(`${everything.origin}${PATHS[transport]}`, job);
        expect(directly).toMatchObject({
          called: { content: expect.any(Array) },
          instructions: expect.any(String),
        });
      });

      test.each(MODES)('sees in %s what it sees directly', async (mode) => {
        expect(await visit(gateway.at(mode, 'generated', PATHS[transport]), job)).toEqual(directly);
        // Though it hides some tools from a client without sampling, elicitation or roots.
        expect(await gateway.evidenceOf(mode)).toEqual([]);
      });

      test.each(WIRINGS)('loses what drifted, and is refused, under the %s wiring', async (wiring) => {
        const report = await visit(gateway.at('drifted', wiring, PATHS[transport]), { ...job, waitMs: 5000 });
        expect(report.tools).toEqual(directly.tools.filter(({ name }) => name !== job.call));
        expect([report.instructions, report.called]).toEqual([undefined, undefined]);
        expect(report.error).toMatch(/driftgate: /);
      });
    });

    if (client !== 'TypeScript 1') {
      test.each(WIRINGS)('stays at 2026-07-28, under the %s wiring', async (wiring) => {
        const job = { transport: 'stateless', call: 'lookup_account' };
        const directly = await visit(`http://${stateless.address}/mcp`, job);
        expect(directly).toMatchObject({ revision: '2026-07-28', called: { content: expect.any(Array) } });
        expect(await visit(gateway.at('stateless', wiring), job)).toEqual(directly);
        expect(await visit(gateway.at('stateless-drifted', wiring), job)).toMatchObject({
          revision: '2026-07-28',
          tools: directly.tools.filter(({ name }) => name !== job.call),
          error: expect.stringMatching(/driftgate: /),
        });
      });
    }

    test.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])(
      'pages past a page that was emptied, at %s',
      async (protocolVersion) => {
        const greeting = {
          protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: 'old', version: '1' },
        };
        scripted.script = ({ message }) =>
          message?.method === 'initialize' ? framed('json', resultText(message.id, greeting)) : undefined;
        const report = await visit(gateway.at('paged'), { call: 'e' });
        expect([report.revision, namesIn(report), report.error]).toEqual([
          protocolVersion,
          ['a', 'b', 'e'],
          undefined,
        ]);
      },
    );
  });

  describe.each(Object.entries({ streamable: StreamableHTTPClientTransport, sse: SSEClientTransport }))(
    'progress from server-everything, over %s',
    (transport, Transport) => {
      test.each(MODES)('arrives in %s while the call still runs', async (mode) => {
        const client = new Client({ name: 'test', version: '1' });
        await client.connect(new Transport(new URL(gateway.at(mode, 'generated', PATHS[transport]))));
        const steps = [];
        const enough = new AbortController();
        // It would run for an hour, so no step can have waited for the result.
        const call = client.callTool(
          { name: 'trigger-long-running-operation', arguments: { duration: 3600, steps: 72_000 } },
          {
            signal: enough.signal,
            onprogress: ({ progress }) => steps.push(progress) === 3 && enough.abort('enough'),
          },
        );
        await expect(call).rejects.toThrow(/enough/);
        await client.close();
        expect(steps.slice(0, 3)).toEqual([1, 2, 3]);
      });
    },
  );
});
