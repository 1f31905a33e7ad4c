import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { startCommand } from '../support/gateway.js';
import { scratchFolder } from '../support/paths.js';
import { registryClient, tool } from '../support/registry.js';

const FIRST = serialiseLock({ tools: [tool('a')] });
const SECOND = serialiseLock({ tools: [tool('b')] });
const OWN_KEY = 'k'.repeat(40);

let cwd, running, client;
const run = (...args) => driftgate(['registry', ...args], { cwd });

async function start() {
  const flags = ['--listen', '127.0.0.1:0', '--gateway-key-file', 'own.key', '--seed', 'shop=first.json'];
  running = await startCommand(['registry', ...flags], { cwd });
  const token = readFileSync(join(cwd, '.driftgate/admin.token'), 'utf8').trim();
  client = registryClient(`http://${running.listen.registry}`, { token, key: OWN_KEY });
}

beforeAll(() => {
  cwd = scratchFolder();
  writeFileSync(join(cwd, 'first.json'), FIRST);
  writeFileSync(join(cwd, 'second.json'), SECOND);
  writeFileSync(join(cwd, 'own.key'), `\ufeff${OWN_KEY}\r\n`);
  return start();
});
afterAll(() => running.kill());

test('the first start makes a private token, adopts a given key, and logs neither', async () => {
  expect(statSync(join(cwd, '.driftgate/admin.token')).mode & 0o777).toBe(0o600);
  expect((await client.api('overview')).body.reviewer).toBe('admin');
  expect((await client.spec('shop')).tools).toEqual([tool('a')]);
  expect((await client.call(undefined, 'GET', '/readyz')).status).toBe(200);
  expect(JSON.stringify(running.logs)).toContain('admin.token');
  for (const secret of [client.token, OWN_KEY]) expect(JSON.stringify(running.logs)).not.toContain(secret);
});

test('tokens are added, listed and revoked beside a running registry', async () => {
  const token = (await run('token', 'add', 'on-call')).stdout.trim();
  expect((await client.api('overview', undefined, token)).body.reviewer).toBe('on-call');
  await run('token', 'revoke', 'on-call');
  expect((await client.api('overview', undefined, token)).status).toBe(401);
  expect(await run('token', 'add', 'on-call')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/taken/),
  });
  const { tokens } = JSON.parse((await run('token', 'list', '--json')).stdout);
  expect(tokens.map(({ name, role, revoked }) => [name, role, Boolean(revoked)])).toEqual([
    ['admin', 'reviewer', false],
    ['gateway', 'gateway', false],
    ['on-call', 'reviewer', true],
  ]);
});

test('an import replaces approvals only when told to, and a restart does not seed over it', async () => {
  expect(await run('import', 'shop', 'second.json')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/--replace/),
  });
  expect((await run('import', 'shop', 'second.json', '--replace')).stdout).toBe(
    'shop is now at version 2.\n',
  );
  expect((await run('export', 'shop')).stdout).toBe(SECOND);
  expect((await client.spec('shop')).tools).toEqual([tool('b')]);
  await running.kill();
  await start();
  expect((await client.spec('shop')).tools).toEqual([tool('b')]);
});

test.each([
  [['token', 'revoke', 'admin', '--state-dir', 'elsewhere'], /no registry here/],
  [['--seed', 'first.json'], /ASSET=LOCK_FILE/],
  [['--state-dir', 'weak', '--token-file', 'weak.token'], /weak.token: a token or key is at least 32/],
])('%j is refused in one line', async (args, cause) => {
  writeFileSync(join(cwd, 'weak.token'), 'hunter2');
  const { code, stderr } = await run(...args);
  expect([code, stderr.trimEnd().split('\n')]).toEqual([2, [expect.stringMatching(cause)]]);
});
