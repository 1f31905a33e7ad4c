// Envoy Gateway's own translator turns our resources into xDS, which a real Envoy then runs.
// egctl comes with each release of Envoy Gateway.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { yamlOf } from '../../src/cli/mesh/print-yaml.js';
import { resource } from '../../src/envoy/kubernetes.js';
import { newAuthority } from '../support/certificates.js';
import { KEPT, LIVE, LOCK, serveOverTls, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, runEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { portOf, projectYaml, relocated } from '../support/examples.js';
import { startService } from '../support/gateway.js';
import { behavesAsGuardedRoute } from '../support/guarded-route.js';
import { watch } from '../support/mcp-requests.js';
import { event, resultText } from '../support/mcp-server.js';
import { describeNeeding } from '../support/requirements.js';

const VENDOR = 'mcp.vendor.example';
const serviceAt = (name, namespace, clusterIP, port) =>
  resource('v1', 'Service', name, namespace, { clusterIP, ports: [{ port, protocol: 'TCP' }] });
const CLUSTER = [
  resource('gateway.networking.k8s.io/v1', 'GatewayClass', 'eg', undefined, {
    controllerName: 'gateway.envoyproxy.io/gatewayclass-controller',
  }),
  serviceAt('mcp', 'default', '192.0.2.1', 8080),
  serviceAt('driftgate', 'driftgate', '192.0.2.2', 9002),
];

const untyped = (message) => ({ ...message, '@type': undefined });
const snakeCase = (key) =>
  key.includes('.') ? key : key.replace(/[A-Z]/g, (upper) => `_${upper.toLowerCase()}`);

/** Fails unless every resource is accepted. */
function translate(resources) {
  const args = 'experimental translate --to gateway-api,xds --output json --file -'.split(' ');
  const input = [...CLUSTER, ...resources].map(yamlOf).join('---\n');
  const { xds } = JSON.parse(execFileSync('egctl', args, { input }).toString(), (key, value) => {
    if (key === 'conditions') expect(value.filter(({ status }) => status !== 'True')).toEqual([]);
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [snakeCase(name), each]));
  });
  const dump = Object.assign({}, ...Object.values(xds)[0].configs);
  const { listener } = dump.dynamic_listeners.at(-1).active_state;
  return { dump, listener, manager: listener.default_filter_chain.filters[0].typed_config };
}

/** The same config, with what Envoy would get over xDS written in place. */
function bootstrapOf({ dump, listener, manager }, roots) {
  Object.assign(manager, {
    rds: undefined,
    route_config: untyped(dump.dynamic_route_configs[0].route_config),
  });
  const assignments = dump.dynamic_endpoint_configs.map(({ endpoint_config }) => endpoint_config);
  const clusters = dump.dynamic_active_clusters.map(({ cluster }) => {
    const assignment = assignments.find(({ cluster_name }) => cluster_name === cluster.name);
    if (!assignment) return cluster;
    return {
      ...cluster,
      type: 'STATIC',
      eds_cluster_config: undefined,
      load_assignment: untyped(assignment),
    };
  });
  const listeners = [
    { ...listener, filter_chains: [listener.default_filter_chain], default_filter_chain: undefined },
  ];
  const secrets = [
    { name: 'system_ca_certificates', validation_context: { trusted_ca: { filename: roots } } },
  ];
  const config = {
    static_resources: { listeners: listeners.map(untyped), clusters: clusters.map(untyped), secrets },
  };
  return JSON.parse(JSON.stringify(config), (key, value) =>
    /^(sds_config|access_log)$/.test(key) ? undefined : value,
  );
}

describeNeeding('egctl')("Envoy Gateway's translation", () => {
  test('puts authorisation, rate limits and compression before the filter', () => {
    const resources = projectYaml('deploy/envoy-gateway/route.yaml');
    const traffic = resources.find(({ kind }) => kind === 'BackendTrafficPolicy');
    traffic.spec.compressor = [{ type: 'Gzip', gzip: {} }];
    traffic.spec.rateLimit = { local: { rules: [{ limit: { requests: 5, unit: 'Second' } }] } };
    const spec = { targetRefs: traffic.spec.targetRefs, authorization: { defaultAction: 'Deny' } };
    const { manager } = translate([...resources, { ...traffic, kind: 'SecurityPolicy', spec }]);
    const order = manager.http_filters.map(({ name }) => /^envoy\.filters\.http\.(\w+)/.exec(name)[1]);
    expect(order).toEqual(['rbac', 'local_ratelimit', 'compressor', 'ext_proc', 'router']);
  });

  for (const [file, asset] of Object.entries({ route: 'mcp', egress: 'vendor' })) {
    describeWithEnvoy(`of ${file}.yaml`, () => {
      let server, vendor, service, envoy;

      beforeAll(async () => {
        const authority = newAuthority();
        server = await startDriftedServer();
        vendor = await serveOverTls(server, authority.issue(VENDOR));
        const assets = { [asset]: { routes: [`httproute/default/${asset}/`] } };
        service = await startService({ lock: LOCK, config: { assets } });
        const config = bootstrapOf(
          translate(projectYaml(`deploy/envoy-gateway/${file}.yaml`)),
          authority.cert,
        );
        envoy = await runEnvoy(
          relocated(config, {
            '0.0.0.0:10080': 0,
            '192.0.2.1:8080': portOf(server.origin),
            '192.0.2.2:9002': portOf(service.listen.extproc),
            [`${VENDOR}:443`]: vendor.port,
          }),
        );
      });
      afterAll(() => Promise.all([envoy, service, vendor, server].map((part) => part?.stop())));

      behavesAsGuardedRoute(() => ({ url: `${envoy.url}/mcp`, server, asset }));

      test("still guards a stream past the default timeouts of the filter's service and the route", async () => {
        server.reset();
        const stream = await watch(envoy.url, { method: 'GET' });
        await sleep(16_000);
        for (const listener of server.listeners) listener.write(event(resultText(1, { tools: LIVE })));
        await eventually(() => expect(stream.messages.at(-1).result.tools).toEqual(KEPT), 5000);
        stream.close();
      });
    });
  }
});
