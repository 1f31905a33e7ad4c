import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { protoPath } from 'grpc-health-check';
import { faults, startA2d } from '../support/a2d.js';
import { sample } from '../support/assets.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { startGateway } from '../support/gateway.js';
import { listTools, post, rpc } from '../support/mcp-requests.js';
import { startMcpServer, tool } from '../support/mcp-server.js';
import { projectPath } from '../support/paths.js';
import { describeNeeding } from '../support/requirements.js';

const KEY = 'key-that-must-not-leak';

function grpcHealthOf(address) {
  const { Health } = loadPackageDefinition(loadSync(protoPath, { enums: String })).grpc.health.v1;
  const client = new Health(address, credentials.createInsecure());
  return new Promise((resolve, reject) =>
    client.check({}, (error, reply) => (error ? reject(error) : resolve(reply.status))),
  ).finally(() => client.close());
}

describeWithEnvoy('a gateway with a registry', () => {
  let a2d, server, gateway;
  const urlOf = (asset) => `${gateway.url}/${asset}/mcp`;
  const namesAt = async (asset) => (await listTools(urlOf(asset))).map(({ name }) => name);
  const probe = async (path) => (await fetch(`${gateway.adminUrl}${path}`)).status;
  const backlogBecomes = (count) =>
    eventually(async () => expect(sample(await gateway.metrics(), 'evidence_backlog')).toBe(count));
  const stateFiles = () =>
    readdirSync(join(gateway.folder, '.driftgate'), { recursive: true })
      .filter((path) => path.endsWith('.json'))
      .map((path) => join(gateway.folder, '.driftgate', path));

  /** Envoy finds the service again a moment after it is back. */
  async function restart(signal) {
    await gateway.restart(signal);
    await eventually(async () => expect((await post(urlOf('crm'), rpc('ping'))).status).toBe(200));
  }

  beforeAll(async () => {
    a2d = await startA2d({ tools: [tool('a'), tool('b')], key: KEY });
    server = await startMcpServer();
    const assets = {
      crm: { decision: { source: 'cache' } },
      asked: { decision: { source: 'remote-pdp' }, a2d: { pdpTimeoutMs: 20_000 } },
    };
    gateway = await startGateway({
      upstream: server.origin,
      routes: [...Object.keys(assets), 'lost'].map((asset) => ({ prefix: `/${asset}`, asset })),
      config: { a2d: { baseUrl: a2d.url }, assets },
      env: { A2D_API_KEY: KEY },
    });
    await eventually(() => expect(stateFiles()).toHaveLength(2));
  });
  afterAll(() => Promise.all([gateway?.stop(), server.stop(), a2d.stop()]));

  test('evidence raised during an outage arrives after it, across a stop and a crash', async () => {
    await a2d.stop();
    server.tools = [tool('a'), tool('b', 'First change.')];
    for (let list = 0; list < 3; list++) expect(await namesAt('crm')).toEqual(['a']);
    await restart('SIGTERM');
    await backlogBecomes(2);

    server.tools = [tool('a'), tool('b', 'Second change.')];
    const spooled = () => stateFiles().filter((path) => path.includes('/spool/')).length;
    const before = spooled();
    expect(await namesAt('crm')).toEqual(['a']);
    await eventually(() => expect(spooled()).toBe(before + 1));
    await restart('SIGKILL');
    await backlogBecomes(3);

    await a2d.start();
    await backlogBecomes(0);
    const { evidence } = a2d.asset('crm');
    expect(evidence).toMatchObject([
      { class: 'descriptor_drift', count: 1, observed: { description: 'First change.' } },
      { class: 'descriptor_drift', count: 2, repeat_of: evidence[0].id },
      { class: 'descriptor_drift', count: 1, observed: { description: 'Second change.' } },
    ]);
    expect(evidence.map(({ id }) => id)).toEqual(gateway.evidence().map(({ id }) => id));
  });

  test('the key is in no log line and no file', () => {
    const written = [JSON.stringify(gateway.logs), ...stateFiles().map((path) => readFileSync(path, 'utf8'))];
    expect(written.join()).not.toContain(KEY);
  });

  describeNeeding('promtool')('the metrics', () => {
    let metrics;
    beforeAll(async () => {
      server.tools = [tool('a'), tool('b', 'Changed.'), tool('invented_name')];
      for (const asset of ['crm', 'asked', 'lost']) await post(urlOf(asset), rpc('tools/list'));
      metrics = await gateway.metrics();
    });

    test('pass `promtool check metrics`', () => {
      const result = spawnSync('promtool', ['check', 'metrics'], { input: metrics, encoding: 'utf8' });
      expect(result).toMatchObject({ status: 0, stdout: '', stderr: '' });
    });

    test('count what happened, and repeat no text from traffic', () => {
      const series = [
        'decisions_total{asset="crm",class="unpinned_tool",decision="stripped"}',
        'decisions_total{asset="(unknown asset)",class="spec_unavailable",decision="blocked"}',
        'quarantined_tools{asset="crm"}',
        'tools_left{asset="asked"}',
        'pdp_duration_seconds_count{outcome="ok"}',
      ];
      expect(series.map((each) => sample(metrics, each))).toEqual([1, 1, 1, 1, 1]);
      expect(sample(metrics, 'processing_duration_seconds_count')).toBeGreaterThan(0);
      expect(metrics).not.toMatch(/invented_name|"lost"/);
    });

    test('include each that the docs list, with a value', () => {
      const page = readFileSync(projectPath('docs/evidence-and-metrics.md'), 'utf8');
      const section = page.slice(page.indexOf('## Metrics'), page.indexOf('## Health'));
      const names = [...section.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name);
      expect(names).toContain('spec_age_seconds');
      const hasValue = (name) => new RegExp(`^driftgate_${name}(_count)?[{ ]`, 'm').test(metrics);
      expect(names.filter((name) => !hasValue(name))).toEqual([]);
    });
  });

  test("one asset's outage leaves the others in service; with no other, the service is not ready", async () => {
    a2d.asset('lost').faults.spec = faults.status(503);
    const assetsBecome = async (assets) => {
      gateway.writeConfig({ a2d: { baseUrl: a2d.url }, assets });
      await eventually(async () => {
        const status = await (await fetch(`${gateway.adminUrl}/status`)).json();
        expect(status.assets.map(({ id }) => id)).toEqual(Object.keys(assets));
      });
    };

    await assetsBecome({ crm: {}, lost: {} });
    expect((await post(urlOf('lost'), rpc('tools/list'))).message.error.data.class).toBe('spec_unavailable');
    expect(await namesAt('crm')).toEqual(['a']);
    expect([await probe('/healthz'), await probe('/readyz')]).toEqual([200, 200]);
    expect(await grpcHealthOf(gateway.listen.extproc)).toBe('SERVING');

    await assetsBecome({ lost: {} });
    expect([await probe('/healthz'), await probe('/readyz')]).toEqual([200, 503]);
    delete a2d.asset('lost').faults.spec;
    await eventually(async () => expect(await probe('/readyz')).toBe(200));
  });
});
