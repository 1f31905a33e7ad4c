import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SESSION_MS } from '../../src/registry/data/credentials.js';
import { startTestRegistry, tool } from '../support/registry.js';

let registry, items;
let now = 1_800_000_000_000;
beforeAll(async () => {
  registry = await startTestRegistry(
    { one: { tools: [tool('a')] }, two: { tools: [] } },
    { clock: () => now },
  );
  await registry.a2d('one', 'validate', { tools: [tool('a', 'Changed.')] });
  items = await registry.queue();
});
afterAll(() => registry.close());

async function signIn(token, headers = {}) {
  const reply = await registry.call(undefined, 'POST', '/api/v1/session', { token }, headers);
  const setCookie = reply.headers.get('set-cookie');
  return {
    ...reply,
    setCookie,
    session: { cookie: setCookie?.split(';')[0], 'x-csrf-token': reply.body.csrf },
  };
}
const overviewStatus = async (headers) =>
  (await registry.call(undefined, 'GET', '/api/v1/overview', undefined, headers)).status;

test("a gateway's key can't sign in, read the console's API or change an approval", async () => {
  expect((await signIn(registry.key)).status).toBe(403);
  expect((await registry.api('overview', undefined, registry.key)).status).toBe(403);
  for (const verb of ['approve', 'reject', 'reopen', 'withdraw', 'rollback']) {
    expect((await registry.api(`assets/one/${verb}`, { items }, registry.key)).status).toBe(403);
  }
  expect((await registry.call(registry.key, 'PUT', '/api/v1/assets/one/lock?expected=1', {})).status).toBe(
    403,
  );
  expect(await registry.history('one')).toHaveLength(1);
});

test('the A²D API takes only gateway keys, within their asset, until they are revoked', async () => {
  const key = await registry.addSecret('edge', 'gateway', 'one');
  const status = async (asset, secret) => (await registry.a2d(asset, 'spec', undefined, secret)).status;
  expect(await status('one', '')).toBe(401);
  expect(await status('one', 'wrong')).toBe(401);
  expect(await status('one', registry.token)).toBe(403);
  expect(await status('two', key)).toBe(403);
  expect(await status('one', key)).toBe(200);
  await registry.revoke('edge');
  expect(await status('one', key)).toBe(401);
});

test('a session needs its cookie and its CSRF token, from this site', async () => {
  const { session, setCookie } = await signIn(registry.token);
  const other = (await signIn(registry.token)).session;
  expect(setCookie).toMatch(/HttpOnly; SameSite=Strict$/);
  expect(await overviewStatus(session)).toBe(200);
  expect(await overviewStatus({ cookie: session.cookie })).toBe(401);
  expect(await overviewStatus({ 'x-csrf-token': session['x-csrf-token'] })).toBe(401);
  expect(await overviewStatus({ ...other, cookie: session.cookie })).toBe(401);
  expect(await overviewStatus({ ...session, 'sec-fetch-site': 'same-site' })).toBe(403);
  expect((await signIn(registry.token, { 'content-type': 'text/plain' })).status).toBe(415);
  expect((await signIn(registry.token, { origin: 'https://registry.example' })).setCookie).toMatch(
    /; Secure$/,
  );
});

test('a session ends at sign-out, at revocation and with time', async () => {
  const [left, expired] = [await signIn(registry.token), await signIn(registry.token)];
  const revoked = await signIn(await registry.addSecret('leaver'));
  await registry.call(undefined, 'DELETE', '/api/v1/session', undefined, left.session);
  await registry.revoke('leaver');
  expect(await overviewStatus(left.session)).toBe(401);
  expect(await overviewStatus(revoked.session)).toBe(401);
  expect(await overviewStatus(expired.session)).toBe(200);
  now += SESSION_MS;
  expect(await overviewStatus(expired.session)).toBe(401);
});

test('the store holds no secret', async () => {
  const { session } = await signIn(registry.token);
  const files = readdirSync(registry.stateDir).filter((file) => /\.db(-wal)?$/.test(file));
  const stored = files.map((file) => readFileSync(join(registry.stateDir, file), 'latin1')).join();
  expect(stored).toContain('admin');
  for (const secret of [
    registry.token,
    registry.key,
    session['x-csrf-token'],
    session.cookie.split('=')[1],
  ]) {
    expect(stored).not.toContain(secret);
  }
});

test('the console comes with a policy that allows no inline script and no other origin', async () => {
  const policy = (await registry.call(undefined, 'GET', '/')).headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
});
