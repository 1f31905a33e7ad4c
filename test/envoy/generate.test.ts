import { generateEnvoy } from '../../src/cli/mesh/generate-envoy.js';
import { generateEnvoyGateway, generateIstio } from '../../src/cli/mesh/generate-mesh.js';
import { driftgate } from '../support/cli.js';
import { EXAMPLES, generated, projectText, projectYaml } from '../support/examples.js';

test.each(EXAMPLES)('%s is what "generate %s" prints', async (file, args) => {
  const printed = await driftgate(['generate', ...args.split(' ')]);
  expect(printed).toEqual({ code: 0, stdout: projectText(file), stderr: '' });
});

test('--json holds the same resources', async () => {
  const [{ items }] = await generated('istio --json');
  expect(items).toEqual(projectYaml('deploy/istio/sidecar.yaml'));
});

test('a name that YAML 1.1 would read as something else stays text', async () => {
  const [{ metadata, spec }] = await generated('istio --namespace no --selector on=010');
  expect([metadata.namespace, spec.workloadSelector.labels]).toEqual(['no', { on: '010' }]);
});

describe('a bad flag is named', () => {
  const route = '/a,a,http://127.0.0.1:1';
  test.each([
    [{ listen: 'gateway:80' }, /--listen: Envoy listens on an IP address/],
    [{ upstream: 'mcp.example' }, /--upstream must be an http/],
    [{ upstream: 'https://me:secret@mcp.example' }, /^--upstream must hold no credentials: [^:]*$/],
    [{ asset: 'a\nb' }, /^--asset: /],
    [{ route: ['/a/../b,a,http://127.0.0.1:1'] }, /--route: must be PREFIX,ASSET,URL/],
    [{ route: [route, route] }, /--route: \/a is given twice/],
    [{ route: [route], asset: 'b' }, /--route: names its own asset/],
    [{ stripPrefix: true }, /--strip-prefix: needs --route/],
    [{ extproc: ['unix:'] }, /--extproc must name the path/],
    [{ extproc: ['unix:/a', '127.0.0.1:1'] }, /--extproc: give ports or Unix sockets/],
    [{ extprocCert: 'a', extprocKey: 'b' }, /--extproc-ca: is needed/],
    [{ tlsCert: 'a' }, /--tls-cert and --tls-key: give both/],
    [{ tlsClientCa: 'a' }, /--tls-client-ca: needs/],
    [{ jwtIssuer: 'https://id.example' }, /give all three/],
    [{ jwtIssuer: 'a', jwtAudience: 'b', jwks: 'http://id.example/keys' }, /--jwks: keys fetched over http/],
    [{ maxMessageBytes: '32MiB' }, /^--max-message-bytes: /],
  ])('envoy %j', (options, message) => {
    expect(() => generateEnvoy({ listen: '127.0.0.1:10000', ...options })).toThrow(message);
  });

  const mesh = { name: 'mcp', namespace: 'default', port: '8080', extproc: 'a.b.svc.cluster.local:9002' };
  test.each([
    [generateIstio, { name: 'My Server' }, /--name: must be a Kubernetes name/],
    [generateIstio, { extproc: 'driftgate:9002' }, /--extproc.*not the full name of a Service/],
    [generateIstio, { selector: ['app'] }, /--selector: must be LABEL=VALUE/],
    [generateIstio, { port: 'http' }, /--port: must be a port number/],
    [generateIstio, { gatewayRoute: 'mcp' }, /--gateway-route: needs the gateway's --selector/],
    [generateIstio, { egress: 'http://mcp.example' }, /--egress: must be an https/],
    [generateEnvoyGateway, { hostname: 'https://mcp.example' }, /--hostname: must be a host name/],
    [generateEnvoyGateway, { gateway: 'a/b' }, /--gateway: must be a Kubernetes name/],
  ])('%p %j', (generate, options, message) => {
    expect(() => generate({ ...mesh, ...options })).toThrow(message);
  });
});
