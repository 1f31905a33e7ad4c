import { describeWithEnvoy } from '../support/envoy.js';
import { send } from '../support/mcp-requests.js';
import { startPaymentGateway, startPaymentServer } from '../support/payment-gateway.js';
import { payCall } from '../support/payments.js';

const CALL = JSON.stringify(payCall());
const SLOWLY = { chunks: [CALL.slice(0, 20), CALL.slice(20)], pauseMs: 200 };
const UNFINISHED = { chunks: [CALL.slice(0, 20)], trailers: { 'x-end': 'yes' } };

describeWithEnvoy('a payment in a header', () => {
  let server, gateway, arrived;
  const urls = {};

  beforeAll(async () => {
    server = await startPaymentServer();
    server.http.on('request', ({ headers }) => arrived.push(headers));
    const edit = ({ manager }) => (manager.http_protocol_options = { enable_trailers: true });
    gateway = await startPaymentGateway({ upstream: server.origin, envoy: { edit } });
    urls.generated = gateway.url;
    for (const wiring of ['override', 'streamed']) urls[wiring] = (await gateway.addEnvoy({ wiring })).url;
  });
  beforeEach(() => (arrived = []));
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test.each([
    ['generated', 'a slow body', SLOWLY, 'DENY'],
    ['generated', 'an unfinished body and trailers', UNFINISHED, 'ends too early'],
    ['override', 'an unfinished body and trailers', UNFINISHED, 'ends too early'],
    ['streamed', 'a slow body', SLOWLY, 'request_body_mode must be BUFFERED'],
  ])('never precedes its verdict, under the %s wiring with %s', async (wiring, _, request, cause) => {
    const { text } = await send(`${urls[wiring]}/mcp`, {
      ...request,
      headers: { 'payment-signature': 'e30=' },
    });
    expect(arrived).toEqual([]);
    expect(text).toContain(cause);
  });
});
