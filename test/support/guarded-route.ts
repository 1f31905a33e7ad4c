import { expectGuarded, KEPT, LIVE } from './drifted.js';
import { post, rpc, send } from './mcp-requests.js';
import { resultText } from './mcp-server.js';

/** What must hold of a route on every platform. `context()` gives its `url`, `server` and `asset`. */
export function behavesAsGuardedRoute(context) {
  test('strips a drifted tool, under the pins of its asset', async () => {
    const { url, server, asset } = context();
    await expectGuarded(url, server);
    expect((await post(url, rpc('driftgate/probe'))).message.result.asset).toBe(asset);
  });

  test("carries messages larger than Envoy's default buffer", async () => {
    const { url, server } = context();
    const large = 'x'.repeat(2 ** 21);
    server.reset({ script: () => ({ body: resultText(1, { tools: LIVE, _meta: { large } }) }) });
    const { tools, _meta } = (await post(url, rpc('tools/list'))).message.result;
    expect([tools, _meta.large.length]).toEqual([KEPT, large.length]);
    server.reset();
    const { message } = await post(url, rpc('tools/call', { name: 'same', arguments: { large } }));
    expect(message.result.content[0].text).toBe('called same');
  });

  test('never repeats a call behind the filter', async () => {
    const { url, server } = context();
    server.reset({ script: () => ({ status: 503 }) });
    const headers = { 'x-envoy-retry-on': '5xx', 'x-envoy-max-retries': '3' };
    expect((await post(url, rpc('tools/call', { name: 'same' }), headers)).status).toBe(503);
    expect(server.calls.get('same')).toBe(1);
  });

  test('refuses an upgrade to WebSocket', async () => {
    const { url, server } = context();
    server.reset();
    const { status } = await send(url, {
      method: 'GET',
      headers: { connection: 'upgrade', upgrade: 'websocket' },
    });
    expect([400, 403]).toContain(status);
    expect(server.requestCount).toBe(0);
  });
}
