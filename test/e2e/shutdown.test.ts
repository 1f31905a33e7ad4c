import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { startGuarded } from '../support/guarded.js';
import { listTools, post, rpc, watch } from '../support/mcp-requests.js';
import { event, EVENTS_TYPE, resultText, startMcpServer, tool } from '../support/mcp-server.js';

const steady = tool('steady');
const DRIFTED = event(resultText(1, { tools: [steady, tool('UNAPPROVED')] }));

describeWithEnvoy('a service that stops', () => {
  let server, gateway;

  async function openStream(request) {
    server.script = () => ({ headers: EVENTS_TYPE, body: ': open\n\n', leaveOpen: true });
    const stream = await watch(gateway.at('tools'), request);
    server.script = undefined;
    return Object.assign(stream, { response: server.lastRequest.response });
  }

  beforeAll(async () => {
    server = await startMcpServer({ tools: [steady, tool('UNAPPROVED')] });
    gateway = await startGuarded({
      upstream: server.origin,
      assets: { tools: { pins: { tools: [steady] } } },
    });
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test('on SIGTERM it judges what finishes in time, and cuts the rest', async () => {
    const finishing = await openStream({ body: rpc('tools/list') });
    const unfinished = await openStream({ body: rpc('tools/list') });
    const listening = await openStream({ method: 'GET' });
    unfinished.response.write(DRIFTED.slice(0, 30));

    const exited = gateway.kill('SIGTERM');
    expect(await listening.ended).toBe(false);
    finishing.response.end(DRIFTED);
    expect(await finishing.ended).toBe(true);
    expect(finishing.messages).toEqual([{ jsonrpc: '2.0', id: 1, result: { tools: [steady] } }]);

    expect(await exited).toMatchObject({ code: 0 });
    unfinished.response.end(DRIFTED.slice(30));
    expect([await unfinished.ended, unfinished.text]).toEqual([false, ': open\n\n']);
  });

  test('while it is down nothing reaches the server, and Envoy finds it again', async () => {
    await gateway.kill('SIGKILL');
    server.reset();
    expect((await post(gateway.at('tools'), rpc('tools/list'))).status).toBe(500);
    expect(server.requestCount).toBe(0);
    await gateway.start();
    await eventually(async () => expect(await listTools(gateway.at('tools'))).toEqual([steady]));
  });

  test('on SIGKILL an open stream is cut, not passed on unchecked', async () => {
    const stream = await openStream({ body: rpc('tools/list') });
    await gateway.kill('SIGKILL');
    stream.response.end(DRIFTED);
    expect([await stream.ended, stream.text]).toEqual([false, expect.not.stringContaining('UNAPPROVED')]);
  });
});
