import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { Agent, fetch } from 'undici';
import { newAuthority } from '../support/certificates.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { MCP_HEADERS } from '../support/mcp-requests.js';
import { pay, startPaymentGateway, startPaymentServer } from '../support/payment-gateway.js';
import { mandateDocument, payCall, verdictOf } from '../support/payments.js';

const ISSUER = 'https://issuer.example';
const AUDIENCE = 'https://mcp.example';
const ALICE = 'spiffe://example.org/alice';
const BOB = 'spiffe://example.org/bob';
const CLAIMING_ALICE = {
  'x-forwarded-client-cert': `URI=${ALICE}`,
  'x-jwt-payload': Buffer.from(JSON.stringify({ sub: ALICE })).toString('base64url'),
  'x-driftgate-caller': ALICE,
  'x-driftgate-asset': 'open',
};

/** As a mesh may be set up: a request with no token reaches the filter. */
function allowMissingToken({ manager }) {
  const rule = manager.http_filters[0].typed_config.rules.at(-1);
  manager.http_filters[0].typed_config.rules = [
    { ...rule, requires: { requires_any: { requirements: [rule.requires, { allow_missing: {} }] } } },
  ];
}

describeWithEnvoy('the caller of a payment', () => {
  let server, gateway, keys, authority, jwtUrl, tlsUrl;

  beforeAll(async () => {
    server = await startPaymentServer();
    const assets = {
      jwt: { mandates: { caller: { jwtClaim: 'sub' } } },
      peer: { mandates: { caller: { peerIdentity: true } } },
      open: { mandates: false },
    };
    const routes = ['jwt', 'peer'].map((asset) => ({ prefix: `/${asset}`, asset }));
    gateway = await startPaymentGateway({ upstream: server.origin, config: { assets }, envoy: { routes } });
    await gateway.admin('/mandates', mandateDocument({ caller: ALICE }));

    keys = await generateKeyPair('ES256');
    const jwks = { inline_string: JSON.stringify({ keys: [await exportJWK(keys.publicKey)] }) };
    jwtUrl = (
      await gateway.addEnvoy({ jwt: { issuer: ISSUER, audience: AUDIENCE, jwks }, edit: allowMissingToken })
    ).url;

    authority = newAuthority();
    const { cert, key } = authority.issue('127.0.0.1');
    const listenTls = {
      cert: { filename: cert },
      key: { filename: key },
      clientCa: { filename: authority.cert },
    };
    tlsUrl = (await gateway.addEnvoy({ listenTls })).url;
  });
  afterAll(() => Promise.all([gateway.stop(), server.stop()]));
  beforeEach(() => server.reset());

  test('is the claim of a token that Envoy verified', async () => {
    const tokenOf = (sub, key = keys.privateKey) =>
      new SignJWT({ sub, iss: ISSUER, aud: AUDIENCE }).setProtectedHeader({ alg: 'ES256' }).sign(key);
    const payWith = (token, url = jwtUrl) =>
      pay(`${url}/jwt`, {}, { ...CLAIMING_ALICE, ...(token && { authorization: `Bearer ${token}` }) });
    expect({
      alice: await payWith(await tokenOf(ALICE)),
      bob: await payWith(await tokenOf(BOB)),
      nobody: await payWith(undefined),
      forged: await payWith(await tokenOf(ALICE, (await generateKeyPair('ES256')).privateKey)),
      unsigned: await payWith(new UnsecuredJWT({ sub: ALICE, iss: ISSUER, aud: AUDIENCE }).encode()),
      unverified: await payWith(await tokenOf(ALICE), gateway.url),
    }).toEqual({
      alice: 'ALLOW',
      bob: 'mandate',
      nobody: 'mandate',
      forged: 401,
      unsigned: 401,
      unverified: 'mandate',
    });
    expect(server.paid).toHaveLength(1);
  });

  test('is the URI in the certificate of an mTLS peer', async () => {
    async function payAs({ pem }) {
      const dispatcher = new Agent({ connect: { ...pem, ca: authority.pem.cert } });
      const request = { method: 'POST', body: JSON.stringify(payCall()), dispatcher };
      return fetch(`${tlsUrl}/peer`, { ...request, headers: { ...MCP_HEADERS, ...CLAIMING_ALICE } })
        .then(
          async (response) => verdictOf(await response.json()),
          () => 'no connection',
        )
        .finally(() => dispatcher.close());
    }
    expect({
      alice: await payAs(authority.issue(ALICE)),
      bob: await payAs(authority.issue(BOB)),
      nameless: await payAs(authority.issue('alice.example')),
      forged: await payAs(newAuthority().issue(ALICE)),
      plain: await pay(`${gateway.url}/peer`, {}, CLAIMING_ALICE),
    }).toEqual({
      alice: 'ALLOW',
      bob: 'mandate',
      nameless: 'mandate',
      forged: 'no connection',
      plain: 'mandate',
    });
    expect(server.paid).toHaveLength(1);
  });
});
