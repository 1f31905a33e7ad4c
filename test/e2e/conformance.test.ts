import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describeWithEnvoy } from '../support/envoy.js';
import { inEachMode, MODES, pinned, startGuarded } from '../support/guarded.js';
import { projectPath, scratchFolder } from '../support/paths.js';
import { startSdkServer } from '../support/servers/sdk-server.js';

const SUITE = projectPath('node_modules/@modelcontextprotocol/conformance/dist/index.js');

/** The status of each check, by scenario. Rejects if any fails. */
async function runSuite(url) {
  const folder = scratchFolder();
  await promisify(execFile)(process.execPath, [
    SUITE,
    'server',
    '--url',
    url,
    '--suite',
    'all',
    '-o',
    folder,
  ]).catch((error) => {
    throw new Error(error.stdout.slice(-4000));
  });
  const checksIn = (name) =>
    JSON.parse(readFileSync(join(folder, name, 'checks.json'), 'utf8'))
      .filter(({ status }) => status !== 'INFO')
      .map(({ id, status }) => `${id} ${status}`);
  return Object.fromEntries(
    readdirSync(folder).map((name) => [name.replace(/-\d{4}-\d\d-.*/, ''), checksIn(name)]),
  );
}

describeWithEnvoy('the official conformance suite, against a pinned server', () => {
  let server, gateway, directly;

  beforeAll(async () => {
    server = await startSdkServer('conformance');
    const url = `${server.origin}/mcp`;
    gateway = await startGuarded({
      upstream: server.origin,
      assets: inEachMode({ pins: await pinned(url) }),
    });
    directly = await runSuite(url);
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test('passes every scenario directly', () => {
    expect(Object.keys(directly).length).toBeGreaterThanOrEqual(32);
    const passes = (checks) => checks.length > 0 && !checks.some((check) => check.endsWith(' FAILURE'));
    expect(Object.entries(directly).filter(([, checks]) => !passes(checks))).toEqual([]);
  });

  test.each(MODES)('passes the same checks in %s, with no evidence', async (mode) => {
    expect(await runSuite(gateway.at(mode))).toEqual(directly);
    expect(await gateway.evidenceOf(mode)).toEqual([]);
  });
});
