import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:http2';
import { text as textOf } from 'node:stream/consumers';
import { brotliCompressSync, brotliDecompressSync, createGzip, gunzipSync, gzipSync } from 'node:zlib';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { describeWithEnvoy, startEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { inEachMode, MODES, SOUND_WIRINGS, startGuarded } from '../support/guarded.js';
import { MCP_HEADERS, post, rpc, send, watch } from '../support/mcp-requests.js';
import {
  event,
  EVENTS_TYPE,
  framed,
  inPieces,
  JSON_TYPE,
  resultText,
  startMcpServer,
  tool,
} from '../support/mcp-server.js';

const steady = tool('steady');
const CLEAN = resultText(1, { tools: [steady] });
const DRIFTED = resultText(1, { tools: [steady, tool('UNAPPROVED')] });
const LIST = rpc('tools/list');
const CODINGS = { gzip: [gzipSync, gunzipSync], br: [brotliCompressSync, brotliDecompressSync] };

/** The generated config passes neither upgrades nor HTTP/1 trailers. A mesh may pass both. */
function allowUpgradesAndTrailers({ manager, upstreamClusters }) {
  manager.upgrade_configs = [{ upgrade_type: 'websocket' }];
  manager.http_protocol_options = { enable_trailers: true };
  for (const { typed_extension_protocol_options: options } of upstreamClusters) {
    Object.values(options)[0].explicit_http_config.http_protocol_options.enable_trailers = true;
  }
}

/** Resolves to the status of a refused upgrade, or to the echo of a word sent over the new connection. */
function upgrade(url) {
  return new Promise((resolve, reject) => {
    request(url, { headers: { connection: 'upgrade', upgrade: 'websocket' }, agent: false })
      .on('response', (response) => resolve(response.resume().statusCode))
      .on('upgrade', async (_, socket) => {
        socket.write('echo');
        resolve(String(await once(socket, 'data')));
        socket.destroy();
      })
      .on('error', reject)
      .end();
  });
}

describeWithEnvoy('the HTTP around the messages', () => {
  let server, gateway;

  beforeAll(async () => {
    server = await startMcpServer({ tools: [steady, tool('UNAPPROVED')] });
    server.http.on('upgrade', (_, socket) => {
      socket.write('HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n');
      socket.on('error', () => undefined).pipe(socket);
    });
    gateway = await startGuarded({
      upstream: server.origin,
      assets: { ...inEachMode({ pins: { tools: [steady] } }), authenticated: { pins: { tools: [steady] } } },
      wirings: SOUND_WIRINGS,
      envoy: { edit: allowUpgradesAndTrailers },
    });
  });
  beforeEach(() => server.reset());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  describe.each(SOUND_WIRINGS)('under the %s wiring', (wiring) => {
    const at = (mode, path = undefined) => gateway.at(mode, wiring, path);

    function answered(reply, { mode = 'enforce', path = undefined, ...asked } = {}) {
      server.script = () => reply;
      return send(at(mode, path), { body: LIST, ...asked });
    }

    test('the server is asked not to compress', async () => {
      await post(at('enforce'), LIST, { 'accept-encoding': 'zstd, gzip' });
      expect(server.lastRequest.request.headers['accept-encoding']).toBe('identity');
    });

    test.each(Object.keys(CODINGS))('JSON that comes with %s all the same keeps it', async (name) => {
      const [encode, decode] = CODINGS[name];
      const headers = { ...JSON_TYPE, 'content-encoding': name };
      expect((await answered({ headers, body: encode(CLEAN) })).bytes).toEqual(encode(CLEAN));
      const reply = await answered({ headers, chunks: inPieces(encode(DRIFTED), 40), pauseMs: 1 });
      expect([reply.headers['content-encoding'], String(decode(reply.bytes))]).toEqual([name, CLEAN]);
    });

    if (wiring !== 'buffered') {
      test('a compressed event stream keeps streaming', async () => {
        const gzip = createGzip();
        server.script = () => ({ headers: { ...EVENTS_TYPE, 'content-encoding': 'gzip' }, chunks: gzip });
        const stream = await watch(at('enforce'), { body: LIST });
        for (const count of [1, 2]) {
          gzip.write(event(DRIFTED));
          gzip.flush();
          await eventually(() => expect(stream.text).toBe(event(CLEAN).repeat(count)));
        }
        gzip.end();
        expect([await stream.ended, stream.headers['content-encoding']]).toEqual([true, undefined]);
      });
    }

    describe.each(['json', 'events'])('trailers after %s', (format) => {
      const trailers = { 'x-checked': 'yes' };

      test.each(MODES)('arrive in %s, behind a judged body', async (mode) => {
        const reply = await answered({ ...framed(format, DRIFTED), trailers }, { mode });
        expect([reply.text, reply.trailers]).toEqual([
          framed(format, mode === 'enforce' ? CLEAN : DRIFTED).body,
          trailers,
        ]);
      });

      test('let no unfinished message out', async () => {
        const { headers, body } = framed(format, DRIFTED);
        server.script = () => ({ headers, body: body.slice(0, -1), trailers });
        const stream = await watch(at('enforce'), { body: LIST });
        const hasEndedWell = (await stream.ended) && stream.status === 200;
        expect(stream.text).not.toContain('UNAPPROVED');
        // Where Envoy shows the filter no trailers, nothing tells it that the reply has ended.
        expect(hasEndedWell).toBe(wiring === 'override');
      });
    });

    test('a request with trailers is gated, and forwarded with them', async () => {
      const trailers = { 'x-checked': 'yes' };
      const call = (name) =>
        send(at('enforce'), { chunks: inPieces(JSON.stringify(rpc('tools/call', { name })), 20), trailers });
      expect((await call('UNAPPROVED')).message.error.data.class).toBe('unpinned_tool');
      expect((await call('steady')).message).toHaveProperty('result');
      expect([server.requestCount, server.lastRequest.request.trailers]).toEqual([1, trailers]);
    });

    test('an HTTP/2 client gets the same, with many requests on one connection', async () => {
      const { origin, pathname } = new URL(at('enforce'));
      const session = connect(origin);
      const ask = (message) =>
        textOf(
          session
            .request({ ':method': 'POST', ':path': pathname, ...MCP_HEADERS })
            .end(JSON.stringify(message)),
        );
      const [refusal, ...lists] = await Promise.all(
        [rpc('tools/call', { name: 'added' }), LIST, LIST, LIST].map(ask),
      );
      session.destroy();
      expect([JSON.parse(refusal).error.data.class, ...lists]).toEqual([
        'unpinned_tool',
        CLEAN,
        CLEAN,
        CLEAN,
      ]);
    });

    test('the text of a bare 202 is dropped', async () => {
      const accepted = { status: 202, headers: { 'content-type': 'text/plain' }, body: 'Accepted' };
      const notification = { jsonrpc: '2.0', method: 'notifications/initialized' };
      expect(await answered(accepted, { body: notification })).toMatchObject({ status: 202, text: '' });
    });

    test('a redirect passes within the route, and is refused off it', async () => {
      const redirected = (location, mode = 'enforce') =>
        answered({ status: 307, headers: { location }, body: DRIFTED }, { mode });
      for (const [sent, seen] of [
        ['/enforce/other', '/enforce/other'],
        ['http://server.invalid/enforce/mcp/', '/enforce/mcp/'],
      ]) {
        expect(await redirected(sent)).toMatchObject({ status: 307, headers: { location: seen }, text: '' });
      }
      for (const location of [
        '/other',
        '/enforce/../other',
        '/enforce/%2e%2e/other',
        '//server.invalid/enforce/x',
      ]) {
        const { headers, message } = await redirected(location);
        expect([location, headers.location, message.error.data.class]).toEqual([
          location,
          undefined,
          'unchecked',
        ]);
      }
      expect(await redirected('/other', 'warn')).toMatchObject({
        status: 307,
        headers: { location: '/other' },
      });
    });

    test('challenges, error pages, login pages and OAuth metadata pass', async () => {
      const browser = { method: 'GET', body: undefined, headers: { accept: '*/*' } };
      const html = { 'content-type': 'text/html' };
      for (const [reply, asked] of [
        [
          {
            status: 401,
            headers: { ...JSON_TYPE, 'www-authenticate': 'Bearer' },
            body: '{"error":"invalid_token"}',
          },
        ],
        [{ status: 503, headers: html, body: '<h1>Down</h1>' }],
        [{ status: 200, headers: html, body: '<h1>Log in</h1>' }, browser],
        [{ status: 302, headers: { location: 'https://login.invalid/' }, body: 'Found' }, browser],
        [{ status: 200, headers: JSON_TYPE, body: '{"resource":"https://mcp.invalid"}' }, browser],
      ]) {
        const { status, headers, body } = reply;
        expect(await answered(reply, asked)).toMatchObject({ status, headers, text: body });
      }
    });

    test('a WebSocket is refused in enforce, and works in the other modes', async () => {
      expect(await Promise.all(MODES.map((mode) => upgrade(at(mode))))).toEqual([403, 'echo', 'echo']);
    });

    test('a server that hangs up is reported by Envoy, and one that breaks off lets nothing out', async () => {
      server.script = ({ response }) => Boolean(response.destroy());
      expect((await post(at('enforce'), LIST)).status).toBe(503);
      server.script = ({ response }) => {
        response.writeHead(200, JSON_TYPE).write(DRIFTED.slice(0, -1), () => response.destroy());
        return true;
      };
      const stream = await watch(at('enforce'), { body: LIST }).catch(() => ({ text: '' }));
      await stream.ended;
      expect(stream.text).not.toContain('UNAPPROVED');
    });

    test("Envoy's own 401 passes through the filter, with no evidence", async () => {
      const { publicKey, privateKey } = await generateKeyPair('ES256');
      const jwks = { inline_string: JSON.stringify({ keys: [await exportJWK(publicKey)] }) };
      const envoy = await startEnvoy({
        ...{ extproc: gateway.listen.extproc, upstream: server.origin, asset: 'authenticated', wiring },
        jwt: { issuer: 'test', audience: 'mcp', jwks },
      });
      try {
        const ask = (token) =>
          post(`${envoy.url}/mcp`, rpc('ping'), token && { authorization: `Bearer ${token}` });
        const challenge = { 'www-authenticate': expect.stringMatching(/^Bearer/) };
        expect(await ask()).toMatchObject({ status: 401, headers: challenge, text: 'Jwt is missing' });
        expect(await ask('not.a.token')).toMatchObject({ status: 401, headers: challenge });
        const token = await new SignJWT({ iss: 'test', aud: 'mcp' })
          .setProtectedHeader({ alg: 'ES256' })
          .sign(privateKey);
        expect((await ask(token)).message).toHaveProperty('result');
        expect(await gateway.evidenceOf('authenticated')).toEqual([]);
      } finally {
        await envoy.stop();
      }
    });
  });
});
