import { serialiseLock } from '../../../src/pins/lock-file.js';
import { describeWithEnvoy } from '../../support/envoy.js';
import { eventually } from '../../support/eventually.js';
import { startGateway } from '../../support/gateway.js';
import { listTools } from '../../support/mcp-requests.js';
import { startMcpServer, tool } from '../../support/mcp-server.js';
import { commandIn, workspace } from './workspace.js';

describeWithEnvoy('what the filter saw', () => {
  const [pinned, drifted, added] = [tool('a'), tool('a', 'For one user only.'), tool('b')];
  let upstream, gateway;

  beforeAll(async () => {
    upstream = await startMcpServer({ tools: [drifted, added] });
    gateway = await startGateway({ upstream: upstream.origin, lock: serialiseLock({ tools: [pinned] }) });
  });
  afterAll(() => Promise.all([gateway?.stop(), upstream.stop()]));

  test('is reviewed and approved without asking the server, and the tool comes back', async () => {
    const url = `${gateway.url}/mcp`;
    const { run } = workspace({ folder: gateway.folder });
    expect(await listTools(url)).toEqual([]);
    const asked = upstream.requestCount;

    await eventually(async () =>
      expect((await run('diff --seen')).stdout).toContain('1 drifted, 1 unpinned'),
    );
    expect(await run('approve --seen --all')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--expect'),
    });
    const { stdout } = await run('diff --seen --only description_changed');
    expect(stdout).toContain('{+For one user only+}');
    expect((await run(commandIn(stdout))).code).toBe(0);

    expect(upstream.requestCount).toBe(asked);
    await eventually(async () => expect(await listTools(url)).toEqual([drifted]));
  });
});
