import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { tool } from '../support/mcp-server.js';
import { scratchFolder } from '../support/paths.js';

const LOCK = serialiseLock({ tools: [tool('a')] });

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

describe.each([['serve'], ['config check']])(
  '%s exits with 2 and one line, and writes nothing',
  (command) => {
    test.each([
      [
        'a bad config',
        { 'driftgate.yaml': 'mode: warn\nfailopen: {}' },
        /driftgate\.yaml: line 2, column 1: failopen: unknown key; did you mean "failOpen"\?/,
      ],
      [
        'a lock file that was edited by hand',
        { 'driftgate.yaml': 'lock: pins.json', 'pins.json': LOCK.replace('Does a.', 'Does more.') },
        /\/pins\.json: tools\[0\].*digest/,
      ],
    ])('for %s', async (_name, files, message) => {
      const cwd = folderWith(files);
      const { code, stdout, stderr } = await driftgate(command.split(' '), { cwd });
      expect([code, stdout]).toEqual([2, '']);
      expect(stderr.split('\n')).toEqual([expect.stringMatching(message), '']);
      expect(readdirSync(cwd).sort()).toEqual(Object.keys(files));
    });
  },
);

test('config check lists the assets, and warns of what may be different where it runs', async () => {
  const cwd = folderWith({
    'pins.json': LOCK,
    'driftgate.yaml': `assets:
  wiki: { lock: pins.json, mode: warn }
  crm: { a2d: { baseUrl: "https://a2d.example", apiKeyEnv: NO_SUCH_KEY } }
  bare:`,
  });
  const { code, stdout } = await driftgate(['config', 'check', '--json'], { cwd });
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: true,
    assets: [
      { id: 'wiki', mode: 'warn', source: 'cache', tools: 1 },
      { id: 'crm', mode: 'enforce', source: 'hybrid', tools: null },
      { id: 'bare', origin: null },
    ],
    warnings: [expect.stringContaining('bare: it has neither'), expect.stringContaining('NO_SUCH_KEY')],
  });
});

describe('with another program on the admin port', () => {
  let other, address;
  beforeAll(async () => {
    other = createServer((_request, response) => response.end('<html>'));
    await once(other.listen(0, '127.0.0.1'), 'listening');
    address = `127.0.0.1:${other.address().port}`;
  });
  afterAll(() => other.close().closeAllConnections());

  test('serve names the key and the address', async () => {
    const cwd = folderWith({ 'driftgate.yaml': `listen: { admin: "${address}" }` });
    const { code, stderr } = await driftgate(['serve'], { cwd });
    expect(code).toBe(2);
    expect(stderr.split('\n')).toEqual([expect.stringContaining(address), '']);
    expect(stderr).toContain('listen.admin');
  });

  test('status says that it is not driftgate', async () => {
    const { code, stderr } = await driftgate(['status', '--admin', address]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('but not as driftgate')]);
  });
});
