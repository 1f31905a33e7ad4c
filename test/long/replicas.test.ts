import { describeWithEnvoy } from '../support/envoy.js';
import { startReplicas } from '../support/replicas.js';

const CONNECTIONS = 32;
const ROUNDS = 3;

describeWithEnvoy('two replicas, restarted in turn under load', () => {
  let pair;
  beforeAll(async () => (pair = await startReplicas()));
  afterAll(() => pair?.stop());

  async function restart(signal) {
    const outcomes = await pair.restartUnderLoad({ signal, rounds: ROUNDS, connections: CONNECTIONS });
    process.stderr.write(`${signal}: ${JSON.stringify(outcomes)}\n`);
    return outcomes;
  }

  test('on SIGTERM, no request fails', async () => {
    expect(await restart('SIGTERM')).toMatchObject({ failed: 0, wrong: 0 });
  }, 180_000);

  test('on SIGKILL, only requests under way fail, and they fail closed', async () => {
    const { failed, wrong } = await restart('SIGKILL');
    expect(wrong).toBe(0);
    expect(failed).toBeLessThanOrEqual(2 * ROUNDS * CONNECTIONS);
  }, 180_000);
});
