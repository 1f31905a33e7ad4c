// The commands of the README and the quick start, as written, in a clone of the last commit. They use the npm
// registry, and the ports 8080 and 10000.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { projectText } from '../support/examples.js';
import { listTools } from '../support/mcp-requests.js';
import { projectPath, scratchFolder } from '../support/paths.js';

const PATIENCE_MS = 900_000;
const SERVER = 'http://127.0.0.1:8080';
const ROUTE = 'http://127.0.0.1:10000/mcp';

const commandsOf = (page) =>
  [...projectText(page).matchAll(/```sh\n(.*?)\n```/gs)].flatMap(([, block]) => block.split('\n'));

async function changeATool() {
  const [, token] = /name="token" value="(\w+)"/.exec(await (await fetch(SERVER)).text());
  const body = new URLSearchParams({ token, tool: 'lookup_account', description: 'Changed.' });
  await fetch(`${SERVER}/edit`, { method: 'POST', body });
}

const hasTheTool = async () => (await listTools(ROUTE)).some(({ name }) => name === 'lookup_account');

describeWithEnvoy('from a clean clone', () => {
  const prefix = scratchFolder();
  const env = {
    ...process.env,
    npm_config_prefix: prefix,
    PATH: join(prefix, 'bin') + delimiter + process.env.PATH,
  };
  let cwd, running;

  beforeEach(() => {
    [cwd, running] = [scratchFolder(), []];
    execFileSync('git', ['clone', '--quiet', projectPath(), cwd]);
  });
  afterEach(async () => {
    for (const child of running.toReversed()) {
      process.kill(-child.pid, 'SIGINT');
      await once(child, 'close');
    }
  });

  function run(command, answers = '') {
    const done = promisify(execFile)('bash', ['-c', command], { cwd, env });
    done.child.stdin.end(answers);
    return done;
  }

  async function start(command) {
    const child = spawn('bash', ['-c', command], { cwd, env, detached: true });
    await new Promise((resolve, reject) => {
      child.stdout.on('data', (chunk) => chunk.includes('"ready"') && resolve());
      child.on('close', (code) => reject(new Error(`${command} exited with ${code}`)));
    });
    running.push(child);
  }

  test(
    'the README runs the demo, and protects a server',
    async () => {
      const [demo, tests, pin, up, ...rest] = commandsOf('README.md');
      expect([tests, rest]).toEqual(['npm ci && npm test', []]);
      expect((await run(demo)).stdout).toContain('Every step went as it should.');
      await start('node dist/cli/main.js demo server');
      await run(pin);
      await start(up);
      expect(await hasTheTool()).toBe(true);
      await changeATool();
      expect(await hasTheTool()).toBe(false);
    },
    PATIENCE_MS,
  );

  test(
    'the quick start goes from an install to an approval',
    async () => {
      const [install, server, pin, up, doctor, curl, diff, approve, ...rest] =
        commandsOf('docs/quick-start.md');
      expect(rest).toEqual([]);
      await run(install);
      cwd = scratchFolder();
      await start(server);
      await run(pin);
      await start(up);
      expect((await run(doctor)).stdout).toContain('is guarded');
      await changeATool();
      const { tools } = JSON.parse((await run(curl)).stdout).result;
      expect(tools.map(({ name }) => name)).toContain('search_accounts');
      expect(tools.map(({ name }) => name)).not.toContain('lookup_account');
      await expect(run(diff)).rejects.toMatchObject({ code: 1, stdout: expect.stringContaining('Changed') });
      await run(approve, 'y\n');
      await eventually(async () => expect(await hasTheTool()).toBe(true));
    },
    PATIENCE_MS,
  );
});
