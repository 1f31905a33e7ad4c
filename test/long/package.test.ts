// Each way to install driftgate, from a clone of the last commit. These need the npm registry.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { VERSION } from '../../src/base/version.js';
import { expectGuarded, LOCK, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, ENVOY_BIN } from '../support/envoy.js';
import { projectText } from '../support/examples.js';
import { startCommand } from '../support/gateway.js';
import { projectPath, scratchFolder } from '../support/paths.js';

const INSTALL_MS = 900_000;
const QUIET = ['--no-audit', '--no-fund', '--prefer-offline'];

async function run(cwd, program, ...args) {
  return (await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26 })).stdout.trim();
}

async function clone() {
  const folder = scratchFolder();
  await run(folder, 'git', 'clone', '--quiet', projectPath(), '.');
  return folder;
}

async function install(specifier) {
  const folder = scratchFolder();
  await run(folder, 'npm', 'install', '--prefix', folder, ...QUIET, specifier);
  const cli = join(folder, 'node_modules/.bin/driftgate');
  expect(await run(folder, cli, '--version')).toBe(VERSION);
  return { cli, folder };
}

/** The filter and the gate need the protos, mandates need SQLite's binary, and the registry its console. */
async function expectWorking({ cli }) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'driftgate.lock.json'), LOCK);
  writeFileSync(
    join(cwd, 'driftgate.yaml'),
    'mandates: { caller: { fixed: agent }, exempt: [same, changed] }',
  );
  const server = await startDriftedServer();
  const running = [];
  const start = async (...args) => {
    running.push(await startCommand([...args, '--listen', '127.0.0.1:0'], { cli, cwd, env: { ENVOY_BIN } }));
    return running.at(-1).listen;
  };
  try {
    await expectGuarded(`http://${(await start('up', '--upstream', server.origin)).envoy}`, server);
    const console = `http://${(await start('registry')).registry}`;
    const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(console)).text());
    expect((await fetch(new URL(script, console))).headers.get('content-type')).toContain('javascript');
  } finally {
    await Promise.all([server.stop(), ...running.map(({ kill }) => kill())]);
  }
}

/** Follows the Dockerfile's COPY lines, and its RUN lines that call npm, in a folder for each stage. */
async function buildImage(context) {
  const admitted = projectText('.dockerignore').split('\n');
  const stages = [];
  for (const line of projectText('Dockerfile').split('\n')) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') stages.push(scratchFolder());
    const app = stages.at(-1);
    if (line.startsWith('RUN npm')) await run(app, 'sh', '-c', words.join(' '));
    if (instruction !== 'COPY') continue;
    const target = words.pop();
    const isBuilt = words[0] === '--from=build';
    for (const source of words.slice(Number(isBuilt))) {
      if (!isBuilt) expect(admitted).toContain(`!${source}`);
      const from = isBuilt ? source.replace('/app', stages[0]) : join(context, source);
      cpSync(from, join(app, target.endsWith('/') ? basename(source) : target), { recursive: true });
    }
  }
  return stages.at(-1);
}

describeWithEnvoy('outside the checkout', () => {
  test(
    'the tarball of npm pack works, and holds only what runs',
    async () => {
      const source = await clone();
      await run(source, 'npm', 'ci', ...QUIET);
      const tarball = join(source, (await run(source, 'npm', 'pack', '--silent')).split('\n').at(-1));
      const installed = await install(tarball);
      await expectWorking(installed);
      const files = readdirSync(join(installed.folder, 'node_modules/driftgate'));
      expect(files.filter((name) => /^(src|test|bench|\..*)$/.test(name))).toEqual([]);
      const entry = "import('driftgate').then((library) => console.log(Object.keys(library).length))";
      expect(Number(await run(installed.folder, process.execPath, '--eval', entry))).toBeGreaterThan(0);
    },
    INSTALL_MS,
  );

  test(
    'an install from a git URL works',
    async () => {
      await expectWorking(await install(`git+file://${await clone()}`));
    },
    INSTALL_MS,
  );

  test(
    "the Dockerfile's steps, without Docker, leave a working program and no development tools",
    async () => {
      const app = await buildImage(await clone());
      expect(existsSync(join(app, 'node_modules/typescript'))).toBe(false);
      await expectWorking({ cli: join(app, 'dist/cli/main.js') });
    },
    INSTALL_MS,
  );
});
