import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { VERSION } from '../../src/base/version.js';
import { loadConfig } from '../../src/config/load.js';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { newAuthority } from '../support/certificates.js';
import { LOCK } from '../support/drifted.js';
import { documentsIn, projectText, projectYaml } from '../support/examples.js';
import { startService } from '../support/gateway.js';
import { tool } from '../support/mcp-server.js';
import { projectPath, scratchFolder } from '../support/paths.js';
import { describeNeeding } from '../support/requirements.js';

const CHART = 'deploy/helm/driftgate';
const secret = (key) => ({ name: 'secrets', key });
const MANDATES = { config: { mandates: { caller: { fixed: 'agent' }, exempt: ['same'] } } };
const ALONE = { replicaCount: 1, persistence: { enabled: true } };

describeNeeding('helm')('the Helm chart', () => {
  const folder = scratchFolder();

  function helm(command, values = {}, flags = []) {
    const file = join(folder, 'values.json');
    writeFileSync(file, JSON.stringify(values));
    const args = [...command.split(' '), CHART, '--namespace', 'driftgate', '--values', file, ...flags];
    return spawnSync('helm', args, { cwd: projectPath(), encoding: 'utf8', maxBuffer: 2 ** 24 });
  }

  function render(values, flags) {
    const { status, stdout, stderr } = helm('template driftgate', values, flags);
    if (status !== 0) throw new Error(stderr);
    const resources = documentsIn(stdout);
    return { ...Object.fromEntries(resources.map((resource) => [resource.kind, resource])), resources };
  }

  /** The files that Kubernetes would mount from ConfigMaps, by path. */
  function mountedFiles({ Deployment, resources }) {
    const { containers, volumes } = Deployment.spec.template.spec;
    const files = containers[0].volumeMounts.flatMap(({ name, mountPath }) => {
      const volume = volumes.find((each) => each.name === name);
      const sources = volume.configMap ? [volume] : (volume.projected?.sources ?? []);
      return sources.flatMap(({ configMap }) => {
        const { data } = resources.find(
          ({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === configMap.name,
        );
        const items = configMap.items ?? Object.keys(data).map((key) => ({ key, path: key }));
        return items.map(({ key, path }) => [posix.join(mountPath, path), data[key]]);
      });
    });
    return Object.fromEntries(files);
  }

  test("passes lint, and has the package's version", () => {
    expect(helm('lint --strict')).toMatchObject({ status: 0 });
    expect(projectYaml(`${CHART}/Chart.yaml`)[0].appVersion).toBe(VERSION);
  });

  test('by default is two confined replicas, at the address that the generators use', () => {
    const { Deployment, Service, PodDisruptionBudget, NetworkPolicy } = render();
    expect(Deployment.spec).toMatchObject({
      replicas: 2,
      strategy: { rollingUpdate: { maxUnavailable: 0 } },
    });
    expect(Deployment.spec.template.spec).toMatchObject({
      securityContext: { runAsNonRoot: true },
      containers: [{ securityContext: { readOnlyRootFilesystem: true } }],
    });
    expect(PodDisruptionBudget.spec.selector).toEqual(Deployment.spec.selector);
    const [port] = Service.spec.ports;
    expect(projectText('deploy/istio/sidecar.yaml')).toContain(
      `|${port.port}||${Service.metadata.name}.driftgate.svc.`,
    );
    expect(NetworkPolicy.spec.ingress[0].from.every(({ podSelector }) => podSelector)).toBe(true);
  });

  test('an empty list of peers admits nobody', () => {
    const { NetworkPolicy } = render({ networkPolicy: { proxies: [], admin: [] } });
    expect(NetworkPolicy.spec).toMatchObject({ policyTypes: ['Ingress'], ingress: null });
  });

  test('the service starts on what it renders, with a lock past 256 KiB in a ConfigMap of its own', async () => {
    const awkward = 'Quotes " \\ {{ .Values }} <no value> é 🙂 \u2028\t'.repeat(20);
    const large = serialiseLock({ tools: Array.from({ length: 400 }, (_, n) => tool(`t${n}`, awkward)) });
    expect(large.length).toBeGreaterThan(2 ** 18);
    writeFileSync(join(folder, 'large.json'), large);
    const values = {
      ...ALONE,
      config: { ...MANDATES.config, limits: { maxMessageBytes: 2 ** 26 } },
      assets: { 'Team/Billing': { lock: LOCK, mode: 'warn' }, large: { mandates: false } },
      secrets: { gateToken: secret('gate'), adminToken: secret('admin') },
      tls: { secretName: 'tls', mutual: true },
    };
    const chart = render(values, ['--set-file', `assets.large.lock=${join(folder, 'large.json')}`]);
    expect(chart.Deployment.spec.strategy).toEqual({ type: 'Recreate' });
    expect(chart.PersistentVolumeClaim.metadata.annotations).toEqual({ 'helm.sh/resource-policy': 'keep' });

    const [container] = chart.Deployment.spec.template.spec.containers;
    const authority = newAuthority();
    const { cert, key } = authority.issue('driftgate').pem;
    const tls = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.pem.cert };
    const files = mountedFiles(chart);
    expect(Object.values(files)).toContain(large);
    for (const [name, text] of Object.entries(tls)) files[`/etc/driftgate/tls/${name}`] = text;

    const config = files[container.args.at(-1)]
      .replaceAll('"/', '"./')
      .replace(/"[\d.]+:900\d"/g, '"127.0.0.1:0"');
    const env = Object.fromEntries(
      container.env.map(({ name }) => [name, `a-long-secret-value-for-${name}`]),
    );
    const service = await startService({ config: JSON.parse(config), files, env });
    try {
      for (const { httpGet } of [container.startupProbe, container.readinessProbe, container.livenessProbe]) {
        expect((await fetch(service.adminUrl + httpGet.path)).status).toBe(200);
      }
      const { assets } = await (await fetch(`${service.adminUrl}/status`)).json();
      expect(assets.map(({ id, mode, pins }) => [id, mode, pins.tools])).toEqual([
        ['Team/Billing', 'warn', 2],
        ['large', 'enforce', 400],
      ]);
    } finally {
      await service.stop();
    }
  });

  test('mandates on PostgreSQL allow replicas, with secrets only by reference', () => {
    const chart = render({ ...MANDATES, secrets: { storeUrl: secret('url'), signingKey: secret('key') } });
    const { replicas, template } = chart.Deployment.spec;
    const { mandates } = JSON.parse(chart.ConfigMap.data['driftgate.yaml']);
    expect(replicas).toBe(2);
    expect(template.spec.containers[0].env).toEqual([
      { name: mandates.storeEnv, valueFrom: { secretKeyRef: secret('url') } },
    ]);
  });

  test("one asset's mandates on PostgreSQL leave the other assets without", async () => {
    const { ConfigMap } = render({
      config: { a2d: { baseUrl: 'http://registry.example', assetId: 'top' } },
      assets: { pay: MANDATES.config, search: {} },
      secrets: { storeUrl: secret('url'), signingKey: secret('key') },
    });
    const file = join(folder, 'driftgate.yaml');
    writeFileSync(file, ConfigMap.data['driftgate.yaml']);
    const { assets } = await loadConfig({ file });
    expect(Object.fromEntries([...assets].map(([id, { mandates }]) => [id, mandates?.mode]))).toStrictEqual({
      top: undefined,
      pay: 'enforce',
      search: undefined,
    });
  });

  test('carries the alerts and the dashboard unchanged', () => {
    const [alerts, dashboard] = ['deploy/prometheus/alerts.yaml', 'deploy/grafana/dashboard.json'];
    const files = ['--set-file', `monitoring.alerts=${alerts},monitoring.dashboard=${dashboard}`];
    const { resources, PrometheusRule, ServiceMonitor, Service } = render(
      { monitoring: { serviceMonitor: true } },
      files,
    );
    expect(PrometheusRule.spec).toEqual(projectYaml(alerts)[0]);
    expect(resources.map(({ data }) => data?.['driftgate.json'])).toContain(projectText(dashboard));
    expect(Service.metadata.labels[ServiceMonitor.spec.jobLabel]).toBe('driftgate');
    expect(Service.spec.ports.map(({ name }) => name)).toContain(ServiceMonitor.spec.endpoints[0].port);
  });

  test.each(['512Mi', '1.5Gi', 2 ** 30, null])('takes the memory limit %s', (memory) => {
    const [container] = render({ resources: { limits: { memory } } }).Deployment.spec.template.spec
      .containers;
    expect(container.resources.limits.memory ?? null).toBe(memory);
  });

  const onSqlite = /SQLite need replicaCount=1 and persistence/;
  test.each([
    ['SQLite on two replicas', { ...MANDATES, persistence: { enabled: true } }, onSqlite],
    ['SQLite without a volume', { ...MANDATES, replicaCount: 1 }, onSqlite],
    ["SQLite for one asset's mandates", { assets: { a: { lock: LOCK, ...MANDATES.config } } }, onSqlite],
    [
      'PostgreSQL without a shared key',
      { ...MANDATES, secrets: { storeUrl: secret('url') } },
      /need secrets.signingKey/,
    ],
    ['an asset without pins', { assets: { a: {} } }, /assets.a has no pins/],
    ["a lock's path for its text", { assets: { a: { lock: 'a.json' } } }, /use --set-file/],
    [
      'a memory limit below what it may hold',
      { resources: { limits: { memory: '0.5G' } } },
      /at least 512Mi/,
    ],
    [
      'holding more than the memory limit',
      { config: { limits: { maxHeldBytes: 2 ** 30 } } },
      /at least 1280Mi/,
    ],
    ['a misspelt value', { replicas: 1 }, /replicas/],
  ])('refuses %s', (_, values, cause) => expect(() => render(values)).toThrow(cause));
});
