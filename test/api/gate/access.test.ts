import { credentials, makeGenericClientConstructor, status } from '@grpc/grpc-js';
import { service as healthService } from 'grpc-health-check';
import { checkExposure } from '../../../src/api/gate/exposure.js';
import { browserGuard } from '../../../src/api/gate/http-guard.js';
import { gateSchema } from '../../../src/config/gate.js';
import { grpcClient, send } from '../../support/gate-clients.js';
import { checkInput, toolCall } from '../../support/mandate-samples.js';
import { startTestGate } from './start-gate.js';

const TOKEN = 'a-token-for-tests';
const REQUESTS = [
  ['/v1/check', checkInput()],
  ['/mcp', toolCall('drift_check', checkInput())],
  ['/openapi.json', undefined],
];

let gate;
beforeAll(async () => {
  const config = { allowedHosts: ['Gate.example'], allowedOrigins: ['https://app.example'] };
  gate = await startTestGate({ token: TOKEN, config });
});
afterAll(() => gate.close());

async function expectStatus(headers, expected) {
  for (const [path, body] of REQUESTS) {
    expect([path, (await send(gate.listen.http, path, body, { headers })).status]).toEqual([path, expected]);
  }
}

async function grpcVerdict(authorization) {
  const client = grpcClient(gate.listen, authorization);
  return client
    .call('drift_check', checkInput())
    .then(
      ({ result }) => result.verdict,
      ({ code }) => code,
    )
    .finally(client.close);
}

describe('the bearer token', () => {
  test.each([`Bearer ${TOKEN}`, `bearer ${TOKEN}`])('%s is let in', async (authorization) => {
    await expectStatus({ authorization }, 200);
    expect(await grpcVerdict(authorization)).toBe('ALLOW');
  });

  test.each([
    undefined,
    'Bearer',
    TOKEN,
    `Bearer ${TOKEN}x`,
    `Bearer ${TOKEN.slice(0, -1)}`,
    `Basic ${TOKEN}`,
  ])('%s is refused before anything is judged', async (authorization) => {
    const decisions = async () => (await gate.metrics()).match(/^driftgate_gate_decisions_total.*/gm);
    const before = await decisions();
    await expectStatus(authorization ? { authorization } : {}, 401);
    expect(await grpcVerdict(authorization)).toBe(status.UNAUTHENTICATED);
    expect(await decisions()).toEqual(before);
  });

  test('is not needed for gRPC health', async () => {
    const Health = makeGenericClientConstructor(healthService, 'Health');
    const health = new Health(gate.listen.grpc, credentials.createInsecure());
    const reply = await new Promise((resolve) =>
      health.Check({}, (error, answer) => resolve(error ?? answer)),
    );
    health.close();
    expect(reply).toEqual({ status: 'SERVING' });
  });
});

describe('Host and Origin', () => {
  test.each([
    [{ host: 'localhost:9004' }, 200],
    [{ host: '[::1]:9004' }, 200],
    [{ host: 'gate.EXAMPLE' }, 200],
    [{ host: 'rebound.example:9004' }, 403],
    [{ host: 'localhost.rebound.example' }, 403],
    [{ host: '127.0.0.1.rebound.example' }, 403],
    [{ origin: 'http://localhost:6274' }, 200],
    [{ origin: 'https://app.example' }, 200],
    [{ origin: 'http://app.example' }, 403],
    [{ origin: 'https://app.example.net' }, 403],
    [{ origin: 'null' }, 403],
  ])('%j gives %i', (headers, expected) =>
    expectStatus({ ...headers, authorization: `Bearer ${TOKEN}` }, expected),
  );

  test('a preflight passes without the token, for a listed origin only', async () => {
    const preflight = (origin) =>
      send(gate.listen.http, '/mcp', undefined, { method: 'OPTIONS', headers: { origin } });
    expect(await preflight('https://app.example')).toMatchObject({
      status: 204,
      headers: { 'access-control-allow-origin': 'https://app.example' },
    });
    expect((await preflight('http://localhost')).headers).not.toHaveProperty('access-control-allow-origin');
  });

  test('on a network any Host passes until some are listed, but not any Origin', () => {
    const open = browserGuard(gateSchema.parse({}), '0.0.0.0');
    expect(open({ host: 'gate.internal' })).toBeUndefined();
    expect(open({ host: 'gate.internal', origin: 'http://gate.internal' })).toMatch('Origin');
    expect(browserGuard(gateSchema.parse({ allowedHosts: ['a'] }), '0.0.0.0')({ host: 'b' })).toMatch('Host');
    expect(browserGuard(gateSchema.parse({}), '127.0.0.1')({ host: 'gate.internal' })).toMatch('Host');
  });
});

describe('starting', () => {
  const LOOPBACK = { http: 'localhost:1', grpc: '[::1]:2' };

  test.each([{ http: '0.0.0.0:1' }, { grpc: '[::]:1' }, { http: 'gate.example:1' }])(
    'on %j takes a token or an explicit choice',
    (listen) => {
      const start = (config) => () => checkExposure(gateSchema.parse(config), { ...LOOPBACK, ...listen });
      expect(start({})).toThrow(`listen.${Object.keys(listen)[0]}`);
      expect(start({ public: true })).not.toThrow();
      expect(start({ tokenEnv: 'TOKEN' })).not.toThrow();
    },
  );

  test.each(['http', 'grpc'])('says in one line that the %s port is in use', async (name) => {
    const taken = gate.listen[name];
    await expect(startTestGate({ listen: { [name]: taken } })).rejects.toThrow(
      `cannot listen on ${taken} (listen.${name}): the port is in use`,
    );
  });
});
