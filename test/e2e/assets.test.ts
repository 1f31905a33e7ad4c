import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { sample } from '../support/assets.js';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { startGateway } from '../support/gateway.js';
import { callTool, listTools, post, rpc } from '../support/mcp-requests.js';
import { startMcpServer, tool } from '../support/mcp-server.js';
import { scratchFolder } from '../support/paths.js';

const LIVE = [tool('a'), tool('b'), tool('c')];
const lockOf = (...tools) => serialiseLock({ tools });

/** Does to a folder what the kubelet does to a ConfigMap's mount. */
function publish(mount, revision, lock) {
  mkdirSync(join(mount, revision));
  writeFileSync(join(mount, revision, 'lock.json'), lock);
  symlinkSync(revision, join(mount, '..data_tmp'));
  renameSync(join(mount, '..data_tmp'), join(mount, '..data'));
}

describeWithEnvoy('many assets behind one Envoy', () => {
  let server, gateway, mount, assets;
  const urlOf = (route) => `${gateway.url}/${route}/mcp`;
  const namesAt = async (route) => (await listTools(urlOf(route))).map(({ name }) => name);
  const refusalAt = async (route) => (await post(urlOf(route), rpc('tools/list'))).message.error?.data.class;
  const status = (...flags) => driftgate(['status', '--admin', gateway.listen.admin, ...flags]);
  const logged = (text) => gateway.logs.filter(({ msg }) => msg.includes(text));

  /** Resolves once the service has said that of the edit. */
  async function after(edit, message) {
    const before = logged(message).length;
    edit();
    await eventually(() => expect(logged(message).length).toBeGreaterThan(before));
    return logged(message).at(-1);
  }
  const reload = (config) => after(() => gateway.writeConfig(config), 'config reloaded');

  beforeAll(async () => {
    mount = scratchFolder();
    publish(mount, '..1', lockOf(tool('a')));
    symlinkSync('..data/lock.json', join(mount, 'lock.json'));
    assets = {
      strict: { lock: 'a.json' },
      other: { lock: 'b.json' },
      lax: { lock: 'a.json', mode: 'observe' },
      named: { lock: 'c.json', routes: ['httproute/docs/'] },
      mounted: { lock: join(mount, 'lock.json') },
      drifted: { lock: 'old.json' },
    };
    server = await startMcpServer({ tools: LIVE });
    const byMetadata = ['strict', 'other', 'lax', 'mounted', 'drifted', 'late'];
    gateway = await startGateway({
      upstream: server.origin,
      routes: [
        ...byMetadata.map((asset) => ({ prefix: `/${asset}`, asset })),
        { prefix: '/named' },
        { prefix: '/bare' },
      ],
      envoy: {
        edit({ routes }) {
          routes.find(({ match }) => match.path_separated_prefix === '/named').name = 'httproute/docs/rule/0';
        },
      },
      config: { assets },
      files: {
        ...Object.fromEntries(LIVE.map((each) => [`${each.name}.json`, lockOf(each)])),
        'old.json': lockOf(tool('a', 'As it was.'), tool('b')),
      },
    });
  });
  afterAll(() => Promise.all([gateway?.stop(), server.stop()]));

  test('each route is held to its own pins and mode', async () => {
    const names = await Promise.all(['strict', 'other', 'named', 'lax'].map(namesAt));
    expect(names).toEqual([['a'], ['b'], ['c'], ['a', 'b', 'c']]);
  });

  test("one asset's quarantine is not another's", async () => {
    expect(await namesAt('drifted')).toEqual(['b']);
    expect((await callTool(urlOf('drifted'), 'a')).message.error.data.class).toBe('descriptor_drift');
    expect((await callTool(urlOf('strict'), 'a')).message.result.content[0].text).toBe('called a');
  });

  test.each(['late', 'bare'])('the route /%s, whose asset is unknown, is spec_unavailable', async (route) => {
    expect(await refusalAt(route)).toBe('spec_unavailable');
    expect((await callTool(urlOf(route), 'a')).message.error.data.class).toBe('spec_unavailable');
  });

  test.each([
    ['strict', ['a']],
    ['named', ['c']],
    ['bare', undefined],
  ])('nothing that a client sends to /%s chooses the asset', async (route, expected) => {
    const headers = {
      'x-driftgate-asset': 'lax',
      'grpc-metadata-x-driftgate-asset': 'lax',
      'x-envoy-original-path': '/lax/mcp',
      'xds.route_name': 'httproute/docs/',
      host: 'lax',
    };
    const request = rpc('tools/list', { _meta: { 'x-driftgate-asset': 'lax' } });
    const { message } = await post(`${urlOf(route)}/lax?x-driftgate-asset=lax`, request, headers);
    expect(message.result?.tools.map(({ name }) => name)).toEqual(expected);
    expect(message.error?.data.class).toBe(expected ? undefined : 'spec_unavailable');
  });

  test("status shows each asset's mode, pins and quarantined tools", async () => {
    await namesAt('drifted');
    const [text, json] = await Promise.all([status(), status('--json')]);
    expect(text.stdout).toMatch(/^lax +observe +cache +1 tool /m);
    expect(text.stdout).toMatch(/^drifted +tool a +[0-9a-f]{12} +description_changed$/m);
    const shown = JSON.parse(json.stdout).assets;
    expect(shown.map(({ id }) => id)).toEqual(Object.keys(assets));
    expect(shown.at(-1)).toMatchObject({ pins: { tools: 2 }, toolsLeft: 1, quarantined: [{ name: 'a' }] });
  });

  test("a ConfigMap's swap puts new pins in force, and a broken one keeps the last good", async () => {
    expect(await namesAt('mounted')).toEqual(['a']);
    await after(() => publish(mount, '..2', lockOf(tool('b'))), 'lock file reloaded');
    expect(await namesAt('mounted')).toEqual(['b']);

    const refusal = await after(() => publish(mount, '..3', '{\n<<<<<<< HEAD'), 'keeping the last good pins');
    expect(refusal.error).toContain(`${join(mount, 'lock.json')}: line 2: an unresolved merge conflict`);
    expect(await namesAt('mounted')).toEqual(['b']);
    expect(sample(await gateway.metrics(), 'spec_stale{asset="mounted"}')).toBe(1);

    await after(() => publish(mount, '..4', lockOf(tool('c'))), 'lock file reloaded');
    expect(await namesAt('mounted')).toEqual(['c']);
    expect(sample(await gateway.metrics(), 'spec_stale{asset="mounted"}')).toBe(0);
  });

  describe('an edit of the config', () => {
    afterEach(() => reload({ assets }));

    test('changes a mode, adds an asset and removes one, without a restart', async () => {
      const changed = { lax: { lock: 'a.json' }, late: { lock: 'c.json' }, other: undefined };
      await reload({ assets: { ...assets, ...changed } });
      expect(await Promise.all(['lax', 'late', 'strict'].map(namesAt))).toEqual([['a'], ['c'], ['a']]);
      expect(await refusalAt('other')).toBe('spec_unavailable');
      expect(logged('ready')).toHaveLength(1);
    });

    test.each([
      ['a misspelt key', 'assets:\n  strict: { mdoe: observe }', 'line 2, column 13: assets.strict.mdoe'],
      ['no content', '', 'the file is empty'],
      [
        'a key that is not in the environment',
        'assets:\n  strict: { a2d: { baseUrl: "http://127.0.0.1:1", apiKeyEnv: NO_SUCH_KEY } }',
        'NO_SUCH_KEY is not set',
      ],
    ])('with %s is refused whole, and the last good one stays', async (_name, text, cause) => {
      const { error } = await after(() => gateway.write('driftgate.yaml', text), 'config refused');
      expect(error).toContain(cause);
      expect(await Promise.all(['strict', 'other'].map(namesAt))).toEqual([['a'], ['b']]);
      expect(sample(await gateway.metrics(), 'config_reload_ok')).toBe(0);
    });

    test('that needs a restart says so', async () => {
      await reload({ assets, stateDir: 'elsewhere' });
      await eventually(() => expect(logged('only after a restart').at(-1).keys).toEqual(['stateDir']));
      expect(sample(await gateway.metrics(), 'config_reload_ok')).toBe(1);
    });
  });
});
