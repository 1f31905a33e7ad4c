import { describeWithEnvoy } from '../support/envoy.js';
import { post, rpc } from '../support/mcp-requests.js';
import { startReplicas } from '../support/replicas.js';

describeWithEnvoy('two replicas', () => {
  let pair;
  beforeAll(async () => (pair = await startReplicas()));
  afterAll(() => pair?.stop());

  test('restarted in turn under load, they fail no request and leak nothing', async () => {
    const outcomes = await pair.restartUnderLoad({ signal: 'SIGTERM', rounds: 1, connections: 2 });
    expect(outcomes).toMatchObject({ failed: 0, wrong: 0 });
    expect(outcomes.filtered).toBeGreaterThan(20);
  });

  test('with both down, no request reaches the server', async () => {
    await Promise.all(pair.replicas.map((replica) => replica.kill('SIGKILL')));
    pair.server.reset();
    for (const request of [rpc('tools/list'), rpc('tools/call', { name: 'same' })]) {
      expect(await post(pair.url, request)).toMatchObject({ status: 500, text: '' });
    }
    expect(pair.server.requestCount).toBe(0);
  });
});
