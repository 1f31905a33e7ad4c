import { join } from 'node:path';
import { Agent, fetch } from 'undici';
import { newAuthority } from '../support/certificates.js';
import { expectGuarded, KEPT, LOCK, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, runEnvoy } from '../support/envoy.js';
import { generated } from '../support/examples.js';
import { startService } from '../support/gateway.js';
import { MCP_HEADERS, post, rpc } from '../support/mcp-requests.js';
import { scratchFolder } from '../support/paths.js';

describeWithEnvoy('connections', () => {
  const [authority, stranger] = [newAuthority(), newAuthority()];
  const serving = authority.issue('driftgate.example', '127.0.0.1');
  const tls = { cert: serving.cert, key: serving.key };
  const trusting = `--extproc-ca ${authority.cert}`;
  const showing = ({ cert, key }) => `--extproc-cert ${cert} --extproc-key ${key}`;
  let server, service, envoy;

  beforeAll(async () => (server = await startDriftedServer()));
  afterEach(() => envoy?.stop());
  afterAll(() => server?.stop());

  function serve(config) {
    beforeAll(async () => (service = await startService({ lock: LOCK, config })));
    afterAll(() => service?.stop());
  }

  async function startProxy(flags = '') {
    const base = `envoy --listen 127.0.0.1:0 --upstream ${server.origin} --extproc ${service.listen.extproc}`;
    const [config] = await generated(`${base} ${flags}`.trim());
    envoy = await runEnvoy(config);
    server.reset();
    return envoy.url;
  }

  async function expectClosed(url) {
    expect([(await post(url, rpc('tools/list'))).status, server.requestCount]).toEqual([500, 0]);
  }

  describe('to the filter over TLS', () => {
    serve({ tls: { extproc: tls } });

    test('works by name', async () => {
      await expectGuarded(await startProxy(`${trusting} --extproc-name driftgate.example`), server);
    });

    test.each([
      ['another authority', `--extproc-ca ${stranger.cert}`],
      ['another name', `${trusting} --extproc-name other.example`],
    ])('fails closed when Envoy expects %s', async (_, flags) => expectClosed(await startProxy(flags)));
  });

  describe('to the filter over mTLS', () => {
    serve({ tls: { extproc: { ...tls, clientCa: authority.cert } } });

    test("works with the authority's certificate", async () => {
      await expectGuarded(await startProxy(`${trusting} ${showing(authority.issue('envoy'))}`), server);
    });

    test.each([
      ['no certificate', trusting],
      ["a stranger's certificate", `${trusting} ${showing(stranger.issue('envoy'))}`],
    ])('fails closed with %s', async (_, flags) => expectClosed(await startProxy(flags)));
  });

  describe('to the filter over a Unix socket', () => {
    serve({ listen: { extproc: `unix:${join(scratchFolder(), 'extproc.sock')}` } });

    test('works, also after a crash has left the socket behind', async () => {
      const url = await startProxy();
      await expectGuarded(url, server);
      await service.restart('SIGKILL');
      await expectGuarded(url, server);
    });

    test('while agents connect over mTLS', async () => {
      const url = await startProxy(
        `--tls-cert ${tls.cert} --tls-key ${tls.key} --tls-client-ca ${authority.cert}`,
      );
      const list = async (identity) => {
        const dispatcher = new Agent({ connect: { ca: authority.pem.cert, ...identity } });
        const request = { method: 'POST', headers: MCP_HEADERS, body: JSON.stringify(rpc('tools/list')) };
        return fetch(url, { ...request, dispatcher })
          .then((response) => response.json())
          .finally(() => dispatcher.destroy());
      };
      await expect(list({})).rejects.toThrow('fetch failed');
      expect((await list(authority.issue('spiffe://example/agent').pem)).result.tools).toEqual(KEPT);
    });
  });
});
