import { pino } from 'pino';
import { startExtProc } from '../../src/extproc/server.js';
import { APPROVED, harness } from '../filter/harness.js';
import { describeWithEnvoy, startEnvoy } from '../support/envoy.js';
import { listTools, post, rpc } from '../support/mcp-requests.js';
import { startMcpServer } from '../support/mcp-server.js';

describeWithEnvoy('a bug in one exchange', () => {
  const logged = [];
  let server, service, envoy;

  const breakingAt = (property) =>
    Object.defineProperty({ ...harness().asset }, property, {
      get() {
        throw new TypeError(`no ${property}`);
      },
    });
  // The asset `route` is missing, so that resolving it throws.
  const assets = { sound: harness().asset, request: breakingAt('policy'), reply: breakingAt('evidence') };

  beforeAll(async () => {
    server = await startMcpServer({ tools: APPROVED });
    service = await startExtProc({
      address: '127.0.0.1:0',
      assets: { resolve: ({ assetId }) => assets[assetId].valueOf() },
      payments: () => undefined,
      maxMessageBytes: 2 ** 20,
      maxHeldBytes: 2 ** 20,
      clock: Date.now,
      log: pino({}, { write: (line) => logged.push(JSON.parse(line)) }),
      observer: { streamOpened() {}, streamClosed() {}, processed() {} },
    });
    const routes = ['route', ...Object.keys(assets)].map((asset) => ({ prefix: `/${asset}`, asset }));
    envoy = await startEnvoy({ extproc: service.address, upstream: server.url, routes });
  });
  afterAll(() => Promise.all([envoy.stop(), service.stop(), server.stop()]));

  test.each(['route', 'request', 'reply'])('while it reads the %s fails that one closed', async (part) => {
    const [before, failed, after] = await Promise.all([
      listTools(`${envoy.url}/sound`),
      post(`${envoy.url}/${part}`, rpc('tools/list')),
      listTools(`${envoy.url}/sound`),
    ]);
    expect([failed.status, failed.text]).toEqual([500, '']);
    expect([before, after]).toEqual([APPROVED, APPROVED]);
    expect(logged.splice(0)).toMatchObject([{ msg: 'an exchange failed, and was closed' }]);
  });
});
