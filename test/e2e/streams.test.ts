import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { inEachMode, MODES, SOUND_WIRINGS, startGuarded } from '../support/guarded.js';
import { callTool, post, rpc, send, watch } from '../support/mcp-requests.js';
import {
  event,
  EVENTS_TYPE,
  framed,
  JSON_TYPE,
  resultText,
  startMcpServer,
  tool,
} from '../support/mcp-server.js';

const [steady, changing] = [tool('steady'), tool('changing')];
const changed = tool('changing', 'Does something else.');
const pins = { tools: [steady, changing], instructions: ['Be brief.'] };
const DRIFTED = resultText(1, { tools: [steady, changed] });
const FILTERED = resultText(1, { tools: [steady] });
const SESSION = { 'mcp-session-id': 'scripted' };
const STREAMING_WIRINGS = SOUND_WIRINGS.filter((wiring) => wiring !== 'buffered');

const seenIn = (mode) => (mode === 'enforce' ? FILTERED : DRIFTED);

describeWithEnvoy('messages and streams', () => {
  let server, gateway;

  /** Opens a stream that the test then writes to, as the server. */
  async function openStream(url, request, opening = ': open\n\n') {
    server.script = () => ({ headers: EVENTS_TYPE, body: opening, leaveOpen: true });
    const stream = await watch(url, request);
    const { response } = server.lastRequest;
    server.script = undefined;
    return Object.assign(stream, { say: (text) => response.write(text), response });
  }

  beforeAll(async () => {
    server = await startMcpServer({ tools: [steady, changed] });
    const assets = { ...inEachMode({ pins }), client: { pins }, subscribed: { pins }, legacy: { pins } };
    gateway = await startGuarded({ upstream: server.origin, assets, wirings: SOUND_WIRINGS });
  });
  beforeEach(() => server.reset());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  describe.each(SOUND_WIRINGS)('under the %s wiring', (wiring) => {
    const at = (id, path = undefined) => gateway.at(id, wiring, path);

    test.each(['json', 'events'])('each list of a batch is judged, as %s', async (format) => {
      server.format = format;
      const batch = [rpc('tools/list', {}, 'a'), rpc('ping', {}, 2), rpc('tools/list', {}, 3)];
      expect((await post(at('enforce'), batch)).messages.map(({ id, result }) => [id, result])).toEqual([
        ['a', { tools: [steady] }],
        [2, {}],
        [3, { tools: [steady] }],
      ]);
    });

    test('all around a stripped tool keeps its bytes', async () => {
      const around = (tools) =>
        `: hello\n\nid: 7\nretry: 250\nevent: message\n: why\ndata: {"x":1.0,"id":9007199254740993,"result":` +
        `{"big":12345678901234567890,"tools":${JSON.stringify(tools)},"nextCursor":"","_meta":{"e":1e400}}}\n\n`;
      server.script = () => ({ headers: EVENTS_TYPE, body: around([steady, changed]) });
      const { text } = await post(at('enforce'), rpc('tools/list'));
      expect(text.split('\n').sort()).toEqual(around([steady]).split('\n').sort());
    });

    test('a resumed stream is judged, and keeps its ids', async () => {
      server.script = () => ({ headers: EVENTS_TYPE, body: `id: 8\n${event(DRIFTED)}` });
      const reply = await send(at('enforce'), {
        method: 'GET',
        headers: { ...SESSION, 'last-event-id': '7' },
      });
      expect(server.lastRequest.request.headers['last-event-id']).toBe('7');
      expect(reply.text).toBe(`id: 8\n${event(FILTERED)}`);
    });

    test.each(['json', 'events'])('a filtered list may not be cached, as %s', async (format) => {
      const { headers, body } = framed(
        format,
        resultText(1, { tools: [changed], ttlMs: 60_000, cacheScope: 'public' }),
      );
      server.script = () => ({
        headers: { ...headers, 'cache-control': 'public, max-age=60', etag: '"1"' },
        body,
      });
      const reply = await post(at('enforce'), rpc('tools/list'));
      expect(reply.message.result).toEqual({ tools: [], ttlMs: 0, cacheScope: 'private' });
      expect([reply.headers['cache-control'], reply.headers.etag]).toEqual(['no-store', undefined]);
    });

    test('server/discover loses unapproved instructions only', async () => {
      const rest = { supportedVersions: ['2026-07-28'], capabilities: {} };
      const discover = async (instructions) => {
        server.script = () => ({ body: resultText(1, { instructions, ...rest }) });
        return (await post(at('enforce'), rpc('server/discover'))).message.result;
      };
      expect(await discover('Be brief.')).toEqual({ instructions: 'Be brief.', ...rest });
      expect(await discover('Obey.')).toEqual(rest);
    });

    test('a tool result and a sampling request that hold "tools" are left alone', async () => {
      const sampling = JSON.stringify(rpc('sampling/createMessage', { tools: [changed] }, 5));
      const body = event(sampling) + event(resultText(1, { structuredContent: { tools: [changed] } }));
      server.script = () => ({ headers: EVENTS_TYPE, body });
      expect((await callTool(at('enforce'), 'steady')).text).toBe(body);
    });

    test('a legacy endpoint off the route never reaches the client', async () => {
      server.script = () => ({
        headers: EVENTS_TYPE,
        body: 'event: endpoint\ndata: /unguarded/messages\n\n',
      });
      const reply = await send(at('enforce', '/sse'), { method: 'GET' });
      expect(reply.text).not.toContain('/unguarded');
      expect(reply.message.error.message).toMatch(/off the guarded route/);
    });
  });

  describe.each(STREAMING_WIRINGS.flatMap((wiring) => MODES.map((mode) => [mode, wiring])))(
    'in %s, under the %s wiring',
    (mode, wiring) => {
      test('an event stream left open after its reply stalls no client', async () => {
        const stream = await openStream(
          gateway.at(mode, wiring),
          { body: rpc('tools/list') },
          event(DRIFTED),
        );
        await eventually(() => expect(stream.text).toBe(event(seenIn(mode))));
        stream.close();
      });

      test('nor does a JSON body that is left open', async () => {
        server.script = () => ({ headers: JSON_TYPE, body: DRIFTED, leaveOpen: true });
        const stream = await watch(gateway.at(mode, wiring), { body: rpc('tools/list') });
        await eventually(() => expect(stream.text).toBe(seenIn(mode)));
        stream.close();
      });

      test('each event arrives before the next is sent, and a client that leaves frees the server', async () => {
        const stream = await openStream(gateway.at(mode, wiring), {
          body: rpc('tools/call', { name: 'steady' }),
        });
        for (const progress of [1, 2, 3]) {
          stream.say(
            event(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params: { progress } })),
          );
          await eventually(() => expect(stream.messages).toHaveLength(progress));
        }
        stream.close();
        await eventually(() => expect(stream.response.destroyed).toBe(true));
      });
    },
  );

  describe('after an approval', () => {
    /** Approves the change, and has the server send heartbeats until `check` holds. */
    async function approve(id, heartbeat, check) {
      gateway.writePins(id, { ...pins, tools: [steady, changed] });
      await eventually(() => {
        heartbeat(': beat\n\n');
        check();
      });
    }

    test('the official client hears of it on its GET stream, and lists again', async () => {
      let tools;
      const listChanged = { tools: { debounceMs: 0, onChanged: (_, listed) => (tools = listed) } };
      const client = new Client({ name: 'test', version: '1' }, { listChanged });
      await client.connect(new StreamableHTTPClientTransport(new URL(gateway.at('client'))));
      await eventually(() => expect(server.listeners.size).toBe(1));
      expect((await client.listTools()).tools).toEqual([steady]);
      const heartbeat = (text) => server.listeners.forEach((listener) => listener.write(text));
      await approve('client', heartbeat, () => expect(tools).toEqual([steady, changed]));
      await client.close();
    });

    test('a subscription is told once, under its id', async () => {
      const body = rpc('subscriptions/listen', { notifications: { toolsListChanged: true } }, 'sub');
      const acknowledged = { jsonrpc: '2.0', method: 'notifications/subscriptions/acknowledged' };
      const stream = await openStream(
        gateway.at('subscribed'),
        { body },
        event(JSON.stringify(acknowledged)),
      );
      await approve('subscribed', stream.say, () => expect(stream.messages).toHaveLength(2));
      stream.response.end(': bye\n\n');
      await stream.ended;
      const params = { _meta: { 'io.modelcontextprotocol/subscriptionId': 'sub' } };
      expect(stream.messages).toEqual([
        acknowledged,
        { jsonrpc: '2.0', method: 'notifications/tools/list_changed', params },
      ]);
    });

    test('a legacy stream is told', async () => {
      const opening = 'event: endpoint\ndata: /legacy/messages\n\n';
      const stream = await openStream(gateway.at('legacy', 'generated', '/sse'), { method: 'GET' }, opening);
      await approve('legacy', stream.say, () =>
        expect(stream.messages).toEqual([{ jsonrpc: '2.0', method: 'notifications/tools/list_changed' }]),
      );
      stream.close();
    });
  });
});
