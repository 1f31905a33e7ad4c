import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { LOCK, startDriftedServer } from '../support/drifted.js';
import { describeWithEnvoy, startEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { startGateway } from '../support/gateway.js';
import { post, rpc } from '../support/mcp-requests.js';
import { resultText, tool } from '../support/mcp-server.js';

describeWithEnvoy('driftgate doctor', () => {
  let server, gateway, other;

  beforeAll(async () => {
    server = await startDriftedServer();
    gateway = await startGateway({
      upstream: server.origin,
      routes: ['bank', 'watched', 'misspelt'].map((asset) => ({ prefix: `/${asset}`, asset })),
      lock: LOCK,
      config: { assets: { bank: {}, watched: { mode: 'observe', enforce: { gateCalls: false } } } },
      files: { 'other.json': serialiseLock({ tools: [tool('other')] }) },
    });
  });
  beforeEach(() => server.reset());
  afterEach(async () => {
    expect(server.calls.size).toBe(0);
    await other?.stop();
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  const run = (url, ...flags) => driftgate(['doctor', url, ...flags], { cwd: gateway.folder });

  async function examine(url, ...flags) {
    const { code, stdout } = await run(url, '--json', ...flags);
    const { checks, ...result } = JSON.parse(stdout);
    const having = (wanted) => checks.filter(({ status }) => status === wanted);
    for (const { fix } of [...having('fail'), ...having('warn')]) expect(fix).toMatch(/\w+/);
    const named = (status) =>
      Object.fromEntries(having(status).map(({ check, message }) => [check, message]));
    return { code, ...result, failed: named('fail'), warned: named('warn') };
  }

  async function wiredAs(options) {
    other = await startEnvoy({ upstream: server.origin, extproc: gateway.listen.extproc, ...options });
    return other.url;
  }

  test('tells the asset, mode and pins of a guarded route, and leaves its nonce in the log', async () => {
    const { code, stdout } = await run(`${gateway.url}/bank`, '--lock', 'driftgate.lock.json');
    expect(code).toBe(0);
    expect(stdout).toMatch(/ok +asset +bank\nok +mode +enforce.*\nok +pins +2 tools, digest \w{12}/);
    expect(stdout).toMatch(/WARN +list +1 tools, of 2 pinned\n +Fix: .*\n\n.* is guarded\./);
    const [nonce] = /[0-9a-f]{32}/.exec(stdout);
    await eventually(() =>
      expect(gateway.logs).toContainEqual(expect.objectContaining({ nonce, asset: 'bank' })),
    );
  });

  test('fails another mode, asset and lock file than expected', async () => {
    const { code, failed } = await examine(
      `${gateway.url}/watched`,
      '--asset',
      'bank',
      '--lock',
      'other.json',
    );
    expect([code, Object.keys(failed)]).toEqual([1, ['asset', 'mode', 'pins']]);
  });

  test('passes an observed route when that is expected, but does not call it guarded', async () => {
    const result = await examine(
      `${gateway.url}/watched`,
      '--mode',
      'observe',
      '--lock',
      'driftgate.lock.json',
    );
    expect(result).toMatchObject({ code: 0, guarded: false });
    expect(result.warned).toMatchObject({
      calls: expect.stringContaining('still be called'),
      list: expect.stringContaining('changed'),
    });
  });

  test('fails a route whose asset is not in the config', async () => {
    const { code, failed } = await examine(`${gateway.url}/misspelt`);
    expect([code, failed.pins]).toEqual([1, 'none is loaded, so nothing can pass']);
  });

  test('fails the bare server', async () => {
    const { code, failed } = await examine(server.url);
    expect([code, failed.filter]).toEqual([1, expect.stringContaining('not on this route')]);
  });

  test("sees through a server that repeats the filter's answer", async () => {
    const { result } = (await post(`${gateway.url}/bank`, rpc('driftgate/probe'))).message;
    server.script = ({ message }) =>
      message?.method === 'driftgate/probe' ? { body: resultText(message.id, result) } : undefined;
    expect(await examine(server.url)).toMatchObject({ code: 1, failed: { list: '3 tools, of 2 pinned' } });
  });

  test('names the setting when Envoy sends no bodies', async () => {
    const { code, failed } = await examine(await wiredAs({ wiring: 'noBodies' }));
    expect([code, failed.wiring]).toEqual([1, expect.stringContaining('request_body_mode must be BUFFERED')]);
    expect(server.requestCount).toBe(0);
  });

  test('fails a filter that is shown no reply headers', async () => {
    const edit = ({ extProc }) => (extProc.processing_mode.response_header_mode = 'SKIP');
    const { code, failed } = await examine(await wiredAs({ edit }));
    expect([code, failed.list]).toEqual([1, expect.stringContaining('could not be listed')]);
  });

  test('tells a filter that is down from one that is absent', async () => {
    const { code, failed } = await examine(await wiredAs({ extproc: `unix:${gateway.folder}/nobody` }));
    expect([code, failed.filter]).toEqual([1, expect.stringContaining('requests fail')]);
  });

  test('without credentials, judges only what the filter answers itself', async () => {
    server.script = () => ({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
    const { code, warned } = await examine(`${gateway.url}/bank`);
    expect([code, warned.list]).toEqual([0, expect.stringContaining('401')]);
    expect(await run(server.url)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('--header'),
    });
  });
});
