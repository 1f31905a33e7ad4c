import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../../test/support/cli.js';
import { releasePairs, toolsOf as releaseOf } from '../../test/support/corpus.js';
import { startService } from '../../test/support/gateway.js';
import { checkInput, MANDATE, sessionInput } from '../../test/support/mandate-samples.js';
import { startMcpServer } from '../../test/support/mcp-server.js';
import { scratchFolder } from '../../test/support/paths.js';
import { toolsOf } from '../filter/lists.js';

/** The release before the largest list; without the corpus, that list with every description changed. */
function earlierRelease(tools) {
  const pair = releasePairs().find(({ server, to }) => releaseOf(server, to).length === tools.length);
  return pair
    ? releaseOf(pair.server, pair.from)
    : tools.map((tool) => ({ ...tool, description: 'Reads records.' }));
}

/** Each command as a whole process, and `serve` until it is ready. */
export async function run({ quick }) {
  const [small, largest] = [toolsOf('small'), toolsOf('largest')];
  const folder = scratchFolder();
  const write = (name, content) =>
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  const [current, earlier] = [largest, earlierRelease(largest)].map((tools) => serialiseLock({ tools }));
  const files = {
    'small.json': small,
    'largest.json': largest,
    'small.lock': serialiseLock({ tools: small }),
    'current.lock': current,
    'earlier.lock': earlier,
    'config.yaml': { lock: 'earlier.lock', mandates: { caller: { fixed: 'agent' } } },
    'check.json': checkInput(),
    'session.json': sessionInput(),
    'mandate.json': { ...MANDATE, caller: 'agent', valid_until: 4_000_000_000 },
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const server = await startMcpServer({ tools: largest });
  const service = await startService({ lock: current });

  const command = (line, { code = 0, before = () => {} } = {}) => ({
    before,
    async work() {
      const result = await driftgate(line.split(' '), { cwd: folder });
      if (result.code !== code) throw new Error(`${line} exited with ${result.code}: ${result.stderr}`);
    },
  });
  const serve = (options) => ({ work: () => startService(options), after: (started) => started.stop() });
  const upgrade = (flags) => command(`diff largest.json ${flags}`, { code: 1 });
  const withoutLock = { before: () => rmSync(join(folder, 'new.lock'), { force: true }) };
  const withEarlierLock = { before: () => write('new.lock', earlier) };
  const size = `${largest.length} tools`;
  const cases = {
    'node alone': { work: () => promisify(execFile)(process.execPath, ['-e', '0']) },
    '--help': command('--help'),
    'serve, mandate gate alone': serve({}),
    [`serve, ${size}`]: serve({ lock: current }),
    [`pin, ${small.length} tools`]: command('pin small.json --lock new.lock', withoutLock),
    [`pin, ${size}`]: command('pin largest.json --lock new.lock', withoutLock),
    [`pin, ${size}, from a server`]: command(`pin ${server.url} --lock new.lock`, withoutLock),
    [`diff, ${small.length} tools`]: command('diff small.json --lock small.lock'),
    [`diff, ${size}, unchanged`]: command('diff largest.json --lock current.lock'),
    [`diff, ${size}, all changed`]: upgrade('--lock earlier.lock'),
    [`diff, ${size}, all changed, --json`]: upgrade('--lock earlier.lock --json'),
    [`diff, ${size}, all changed, with a config`]: upgrade('--config config.yaml'),
    [`diff, ${size}, unchanged, from a server`]: command(`diff ${server.url} --lock current.lock`),
    [`approve --all, ${size}`]: command('approve largest.json --all --lock new.lock', withEarlierLock),
    [`withdraw, one of ${size}`]: command(`withdraw --lock new.lock --tool ${largest[0].name}`, {
      before: () => write('new.lock', current),
    }),
    'config check': command('config check config.yaml'),
    status: command(`status --admin ${service.listen.admin}`),
    'generate envoy': command('generate envoy'),
    'mandate check': command('mandate check check.json'),
    'mandate session': command('mandate session session.json', { code: 1 }),
    'mandate add': command('mandate add mandate.json --config config.yaml'),
    'mandate list': command('mandate list --config config.yaml'),
    'audit verify': command('audit verify --config config.yaml'),
    'doctor, an unguarded server': command(`doctor ${server.url}`, { code: 1 }),
  };

  const rows = Object.keys(cases).map((work) => ({
    work,
    contender: work === 'node alone' ? 'node' : 'driftgate',
    samples: { ms: [] },
  }));
  try {
    for (let round = 0; round < (quick ? 1 : 7); round++) {
      for (const row of rows) {
        const { before, work, after } = cases[row.work];
        before?.();
        const started = performance.now();
        const result = await work();
        row.samples.ms.push(performance.now() - started);
        await after?.(result);
      }
    }
    return rows;
  } finally {
    await Promise.all([server.stop(), service.stop()]);
  }
}
