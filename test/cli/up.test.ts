import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newAuthority } from '../support/certificates.js';
import { driftgate } from '../support/cli.js';
import { expectGuarded, LIVE, LOCK, serveOverTls, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, ENVOY_BIN } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { startCommand } from '../support/gateway.js';
import { callTool, post, rpc } from '../support/mcp-requests.js';
import { scratchFolder } from '../support/paths.js';

function livingProcesses() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , program]) => ({ pid: Number(pid), parent: Number(parent), program }));
}

const childrenOf = ({ pid }) => livingProcesses().filter(({ parent }) => parent === pid);
const survivors = (children) =>
  livingProcesses().filter(({ pid }) => children.some((child) => child.pid === pid));

describeWithEnvoy('driftgate up', () => {
  const [cwd, temporary] = [scratchFolder(), scratchFolder()];
  const env = { ENVOY_BIN, TMPDIR: temporary };
  const authority = newAuthority();
  let server, secure, running;

  beforeAll(async () => {
    writeFileSync(join(cwd, 'driftgate.lock.json'), LOCK);
    server = await startDriftedServer();
    secure = await serveOverTls(server, authority.issue('localhost'));
  });
  beforeEach(() => server.reset());
  afterEach(() => running?.kill());
  afterAll(() => Promise.all([secure?.stop(), server?.stop()]));

  async function up(upstream, { flags = [], extraEnv = {} } = {}) {
    const args = ['up', '--upstream', upstream, '--listen', '127.0.0.1:0', ...flags];
    running = await startCommand(args, { cwd, env: { ...env, ...extraEnv } });
    return `http://${running.listen.envoy}/mcp`;
  }

  test('guards a server; Ctrl-C lets a call finish, and leaves nothing behind', async () => {
    const url = await up(server.url);
    await expectGuarded(url, server);
    const children = childrenOf(running);
    expect(children.map(({ program }) => program)).toContain(ENVOY_BIN);

    server.script = async () => {
      void running.kill('SIGINT');
      await eventually(() => expect(running.logs.at(-1).msg).toBe('stopping'));
    };
    expect((await callTool(url, 'same')).message.result.content[0].text).toBe('called same');
    expect(await running.exited).toEqual({ code: 0, signal: null, stderr: '' });
    expect([survivors(children), readdirSync(temporary)]).toEqual([[], []]);
  });

  test('takes a mode; SIGKILL leaves nothing behind either', async () => {
    const { headers, message } = await post(
      await up(server.url, { flags: ['--mode', 'warn'] }),
      rpc('tools/list'),
    );
    expect(message.result.tools).toEqual(LIVE);
    expect(headers['x-mcp-drift-warning']).toContain('changed');
    const children = childrenOf(running);
    await running.kill('SIGKILL');
    await eventually(() => expect([survivors(children), readdirSync(temporary)]).toEqual([[], []]));
  });

  test('reaches an HTTPS server that it trusts; ends if Envoy does', async () => {
    const extraEnv = { NODE_EXTRA_CA_CERTS: authority.cert };
    await expectGuarded(await up(`https://localhost:${secure.port}`, { extraEnv }), server);
    process.kill(childrenOf(running).find(({ program }) => program === ENVOY_BIN).pid, 'SIGKILL');
    expect(await running.exited).toMatchObject({
      code: 2,
      stderr: 'driftgate: Envoy ended: signal SIGKILL\n',
    });
  });

  test.each([
    ['from an unknown authority', 'localhost', ''],
    ['for another name', '127.0.0.1', authority.cert],
  ])('sends nothing to a server with a certificate %s', async (_, host, NODE_EXTRA_CA_CERTS) => {
    const url = await up(`https://${host}:${secure.port}`, { extraEnv: { NODE_EXTRA_CA_CERTS } });
    expect([(await post(url, rpc('tools/list'))).status, server.requestCount]).toEqual([503, 0]);
  });

  test.each([
    ['a port in use', {}, /cannot listen on 127\.0\.0\.1:\d+: address already in use/],
    [
      'no Envoy',
      { env: { ENVOY_BIN: '', PATH: cwd, XDG_CACHE_HOME: cwd } },
      /no Envoy found: .*--fetch-envoy/,
    ],
    ['a wrong ENVOY_BIN', { env: { ENVOY_BIN: cwd } }, /ENVOY_BIN is .*not an Envoy program/],
    ['no pins', { cwd: scratchFolder() }, /there are no pins: run "driftgate pin URL"/],
  ])('%s is one clear line', async (_, options, cause) => {
    const args = ['up', '--upstream', server.url, '--listen', new URL(server.url).host];
    const { code, stderr } = await driftgate(args, { cwd, env, ...options });
    expect(stderr).toMatch(cause);
    expect([code, stderr.trimEnd().split('\n').length, readdirSync(temporary)]).toEqual([2, 1, []]);
  });
});
