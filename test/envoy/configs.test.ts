import { SYSTEM_ROOTS } from '../../src/envoy/tls.js';
import { newAuthority } from '../support/certificates.js';
import { expectGuarded, KEPT, LIVE, LOCK, serveOverTls, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, runEnvoy } from '../support/envoy.js';
import { generated, portOf, projectYaml, relocated } from '../support/examples.js';
import { startService } from '../support/gateway.js';
import { behavesAsGuardedRoute } from '../support/guarded-route.js';
import { listTools, post, rpc } from '../support/mcp-requests.js';
import { envoyGatewayProxy, istioProxy } from '../support/mesh-proxies.js';

const VENDOR = 'mcp.vendor.example';

describeWithEnvoy('generated configs in a real Envoy', () => {
  const authority = newAuthority();
  let server, vendor, service, ports, envoy;

  beforeAll(async () => {
    server = await startDriftedServer();
    vendor = await serveOverTls(server, authority.issue(VENDOR));
    const assets = {
      mcp: { routes: ['httproute/default/mcp/'] },
      vendor: { routes: ['httproute/default/vendor/'] },
      watched: { mode: 'observe' },
    };
    service = await startService({ lock: LOCK, config: { assets } });
    ports = { server: portOf(server.origin), filter: portOf(service.listen.extproc) };
  });
  afterAll(() => Promise.all([service?.stop(), vendor?.stop(), server?.stop()]));

  function standalone([config], vendorPort = vendor.port) {
    const trusting = JSON.stringify(config).replace(SYSTEM_ROOTS.filename, authority.cert);
    return relocated(JSON.parse(trusting), {
      '127.0.0.1:10000': 0,
      '127.0.0.1:9002': ports.filter,
      '127.0.0.1:8080': ports.server,
      [`${VENDOR}:443`]: vendorPort,
    });
  }

  function running(makeConfig) {
    beforeAll(async () => (envoy = await runEnvoy(await makeConfig())));
    beforeEach(() => server.reset());
    afterAll(() => envoy?.stop());
  }

  describe.each([
    ['envoy/envoy.yaml', 'default', standalone],
    ['envoy/egress.yaml', 'vendor', standalone],
    ['deploy/istio/sidecar.yaml', 'mcp', (resources) => istioProxy(resources, ports)],
    ['deploy/istio/gateway.yaml', 'mcp', (resources) => istioProxy(resources, ports)],
    ['deploy/istio/egress.yaml', 'vendor', (resources) => istioProxy(resources, ports)],
    ['deploy/envoy-gateway/route.yaml', 'mcp', (resources) => envoyGatewayProxy(resources, ports)],
    ['deploy/envoy-gateway/egress.yaml', 'vendor', (resources) => envoyGatewayProxy(resources, ports)],
  ])('%s', (file, asset, toConfig) => {
    running(() => toConfig(projectYaml(file)));
    behavesAsGuardedRoute(() => ({ url: `${envoy.url}/mcp`, server, asset }));

    const isShared = file.startsWith('deploy/') && !file.includes('sidecar');
    test(isShared ? 'leaves other routes alone' : 'guards every path', async () => {
      expect(await listTools(`${envoy.url}/other`)).toEqual(isShared ? LIVE : KEPT);
    });
  });

  describe("an Istio gateway's other port", () => {
    running(() => istioProxy(projectYaml('deploy/istio/gateway.yaml'), ports, 8443));

    test('guards the same route', () => expectGuarded(`${envoy.url}/mcp`, server));
  });

  describe("a vendor's server", () => {
    running(() => standalone(projectYaml('envoy/egress.yaml')));

    test('is called by its own name', async () => {
      await listTools(envoy.url);
      expect([server.lastRequest.request.headers.host, vendor.names.at(-1)]).toEqual([VENDOR, VENDOR]);
    });

    test('is not reached under a foreign Host, as after DNS rebinding', async () => {
      expect((await post(envoy.url, rpc('tools/list'), { host: 'rebound.example' })).status).toBe(404);
      expect(server.requestCount).toBe(0);
    });

    test('gets nothing if its certificate bears another name', async () => {
      const misnamed = await serveOverTls(server, authority.issue('other.example'));
      const proxy = await runEnvoy(standalone(projectYaml('envoy/egress.yaml'), misnamed.port));
      const { status } = await post(proxy.url, rpc('tools/list')).finally(() => proxy.stop());
      misnamed.stop();
      expect([status, server.requestCount]).toEqual([503, 0]);
    });
  });

  describe('several routes, with their prefixes stripped', () => {
    const to = 'http://127.0.0.1:8080';
    running(async () =>
      standalone(await generated(`envoy --strip-prefix --route /a,mcp,${to} --route /b,watched,${to}`)),
    );

    test('each has its own asset, whatever the client says', async () => {
      await expectGuarded(`${envoy.url}/a/mcp`, server);
      expect(server.lastRequest.request.url).toBe('/mcp');
      expect(await listTools(`${envoy.url}/b/mcp`)).toEqual(LIVE);
      const claimed = await post(`${envoy.url}/a/mcp`, rpc('tools/list'), { 'x-driftgate-asset': 'watched' });
      expect(claimed.message.result.tools).toEqual(KEPT);
      expect((await post(`${envoy.url}/b/..%2Fa/mcp`, rpc('tools/list'))).status).toBe(400);
    });

    test('the filter is told the prefix, and keeps redirects under it', async () => {
      const url = `${envoy.url}/a/mcp`;
      expect((await post(url, rpc('driftgate/probe'))).message.result.wiring.routePrefix).toBe('/a');
      const redirected = async (location) => {
        server.script = () => ({ status: 307, headers: { location } });
        return (await post(url, rpc('tools/list'))).headers.location;
      };
      expect(await redirected('/a/v2')).toBe('/a/v2');
      expect(await redirected('/b/mcp')).toBeUndefined();
    });

    test("a client finds each server's OAuth metadata", async () => {
      server.script = ({ request }) => ({ body: JSON.stringify({ path: request.url }) });
      const found = await fetch(`${envoy.url}/.well-known/oauth-protected-resource/a/mcp`);
      expect(await found.json()).toEqual({ path: '/.well-known/oauth-protected-resource/mcp' });
    });
  });
});
