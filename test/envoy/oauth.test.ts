import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import { exportJWK, generateKeyPair, jwtVerify, SignJWT } from 'jose';
import { Agent, fetch as fetchWith } from 'undici';
import { newAuthority } from '../support/certificates.js';
import { KEPT, LOCK, serveOverTls, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, runEnvoy } from '../support/envoy.js';
import { generated, portOf, relocated } from '../support/examples.js';
import { startService } from '../support/gateway.js';
import { rpc } from '../support/mcp-requests.js';

const VENDOR = 'mcp.vendor.example';
const METADATA = '/.well-known/oauth-protected-resource';
const CALLBACK = 'http://127.0.0.1/callback';

/** Registers any client and lets it in, checks PKCE, and binds each token to the resource that was asked for. */
async function startAuthorisationServer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const grants = new Map();
  const endpoints = {
    '/.well-known/oauth-authorization-server': () => ({
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      registration_endpoint: `${issuer}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    }),
    '/keys': async () => ({ keys: [await exportJWK(publicKey)] }),
    '/register': (_, body) => ({ ...JSON.parse(body), client_id: 'agent' }),
    '/authorize': (query) => {
      const code = randomUUID();
      grants.set(code, Object.fromEntries(query));
      return { code };
    },
    '/token': async (_, body) => {
      const form = new URLSearchParams(body);
      const grant = grants.get(form.get('code'));
      const challenge = createHash('sha256').update(form.get('code_verifier')).digest('base64url');
      if (grant?.code_challenge !== challenge) return undefined;
      const token = new SignJWT({ iss: issuer, sub: 'agent', aud: grant.resource }).setExpirationTime('1h');
      return {
        token_type: 'Bearer',
        access_token: await token.setProtectedHeader({ alg: 'ES256' }).sign(privateKey),
      };
    },
  };
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const answer = await endpoints[pathname]?.(searchParams, await text(request));
    response
      .writeHead(answer ? 200 : 404, { 'content-type': 'application/json' })
      .end(JSON.stringify(answer));
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${http.address().port}`;
  return { issuer, publicKey, stop: () => http.close().closeAllConnections() };
}

/** Runs the official client from its first 401 to a list of tools. */
async function signInAndList(url, { provider = {}, fetch: customFetch = undefined } = {}) {
  const saved = {};
  const authProvider = {
    redirectUrl: CALLBACK,
    clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none' },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (discovery) => (saved.discovery = discovery),
    redirectToAuthorization: async (page) => (saved.code = (await (await fetch(page)).json()).code),
    ...provider,
  };
  const transport = () =>
    new StreamableHTTPClientTransport(new URL(url), { authProvider, fetch: customFetch });
  const newClient = () => new Client({ name: 'agent', version: '1' });

  const first = transport();
  await newClient()
    .connect(first)
    .catch((error) => (error instanceof UnauthorizedError ? undefined : Promise.reject(error)));
  await first.finishAuth(saved.code);
  const client = newClient();
  await client.connect(transport());
  return (await client.listTools().finally(() => client.close())).tools;
}

describeWithEnvoy("the official client's OAuth flow, to a server over HTTPS", () => {
  const authority = newAuthority();
  const identity = authority.issue(VENDOR);
  let server, vendor, service, authorisation, envoy;

  beforeAll(async () => {
    [server, service, authorisation] = await Promise.all([
      startDriftedServer(),
      startService({ lock: LOCK, config: { assets: { vendor: {} } } }),
      startAuthorisationServer(),
    ]);
    vendor = await serveOverTls(server, identity);
  });
  afterEach(() => envoy?.stop());
  afterAll(() => Promise.all([service, vendor, server, authorisation].map((part) => part?.stop())));

  async function startProxy(flags) {
    const [config] = await generated(`envoy --upstream-ca ${authority.cert} ${flags}`);
    envoy = await runEnvoy(
      relocated(config, {
        '127.0.0.1:10000': 0,
        '127.0.0.1:9002': portOf(service.listen.extproc),
        [`${VENDOR}:443`]: vendor.port,
        [new URL(authorisation.issuer).host]: portOf(authorisation.issuer),
      }),
    );
  }

  /** The server demands a token for `resource`, which is what it takes its own URL to be. */
  function protect(resource, challenge = 'Bearer') {
    const metadata = JSON.stringify({ resource, authorization_servers: [authorisation.issuer] });
    server.reset({
      async script({ request }) {
        if (request.url.startsWith(METADATA)) return { body: metadata };
        const token = request.headers.authorization?.replace('Bearer ', '') ?? '';
        return jwtVerify(token, authorisation.publicKey, { audience: resource }).then(
          () => undefined,
          () => ({ status: 401, headers: { 'www-authenticate': challenge } }),
        );
      },
    });
  }

  test("completes when the server goes by the route's URL", async () => {
    await startProxy(`--route /billing,vendor,https://${VENDOR} --strip-prefix`);
    const url = `${envoy.url}/billing/mcp`;
    protect(url, `Bearer resource_metadata="${envoy.url}${METADATA}/billing/mcp"`);
    expect(await signInAndList(url)).toEqual(KEPT);
  });

  test("with a vendor's own URL, completes once the client is told that URL", async () => {
    await startProxy(`--upstream https://${VENDOR}`);
    const resource = `https://${VENDOR}/mcp`;
    protect(resource);
    await expect(signInAndList(`${envoy.url}/mcp`)).rejects.toThrow(/Protected resource .* does not match/);
    const provider = { validateResourceURL: () => new URL(resource) };
    expect(await signInAndList(`${envoy.url}/mcp`, { provider })).toEqual(KEPT);
  });

  test("completes with an unchanged client when Envoy answers to the vendor's name, and checks tokens", async () => {
    const resource = `https://${VENDOR}/mcp`;
    const { issuer } = authorisation;
    await startProxy(
      `--upstream https://${VENDOR} --tls-cert ${identity.cert} --tls-key ${identity.key} ` +
        `--jwt-issuer ${issuer} --jwt-audience ${resource} --jwks ${issuer}/keys`,
    );
    protect(resource);
    // In place of a DNS entry for the vendor's name.
    const dispatcher = new Agent({ connect: { ca: authority.pem.cert, servername: VENDOR } });
    const viaEnvoy = (url, init) =>
      fetchWith(String(url).replace(`https://${VENDOR}`, envoy.url), {
        ...init,
        headers: [...new Headers(init?.headers)],
        dispatcher,
      });
    expect((await viaEnvoy(resource, { method: 'POST', body: JSON.stringify(rpc('ping')) })).status).toBe(
      401,
    );
    expect(server.requestCount).toBe(0);
    expect(await signInAndList(resource, { fetch: viaEnvoy }).finally(() => dispatcher.destroy())).toEqual(
      KEPT,
    );
  });
});
