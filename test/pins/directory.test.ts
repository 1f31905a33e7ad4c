import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contractHash } from '../../src/drift/descriptor.js';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { QUIET_PERIOD_MS } from '../../src/pins/quarantine.js';
import { UNKNOWN_ASSET } from '../../src/pins/unknown-asset.js';
import { openAssets } from '../support/assets.js';
import { tool } from '../support/mcp-server.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/paths.js';

let folder, assets;
const pin = (file, ...tools) => writeFileSync(join(folder, file), serialiseLock({ tools }));
const open = async (config, clock = undefined) => (assets = await openAssets(config, { folder, clock }));

beforeEach(() => {
  folder = scratchFolder();
  pin('a.json', tool('a'));
  pin('b.json', tool('b'));
});
afterEach(() => assets.close());

describe('routes', () => {
  test('name an asset by metadata, then by the longest prefix, else get the top level', async () => {
    await open({ lock: 'a.json', assets: { x: { routes: ['route/x'] }, xy: { routes: ['route/xy/'] } } });
    const idOf = (route) => assets.directory.resolve(route).id;
    expect(idOf({ assetId: 'x', routeName: 'route/xy/1' })).toBe('x');
    expect(idOf({ routeName: 'route/xy/1' })).toBe('xy');
    expect(idOf({ routeName: 'route/x/1' })).toBe('x');
    expect(idOf({ routeName: 'other' })).toBe('default');
    expect(idOf({})).toBe('default');
    expect(idOf({ assetId: 'constructor', routeName: 'route/x' })).toBe(UNKNOWN_ASSET);
  });

  test('to an unknown asset get no pins, and its name is in evidence but in no label', async () => {
    await open({ mode: 'warn', lock: 'a.json' });
    const asset = assets.asset('typo');
    expect([asset.pins, asset.policy.mode]).toEqual([undefined, 'warn']);
    asset.evidence.report([{ class: 'spec_unavailable', severity: 'critical', decision: 'allowed' }]);
    expect(assets.evidence()).toMatchObject([{ asset_id: 'typo' }]);
    expect(await assets.services.metrics.render([])).not.toContain('typo');
  });

  test("that are misspelt are no way round an asset's mandates", async () => {
    await open({ mode: 'observe', failOpen: { onSpecUnavailable: true }, assets: { pay: { mandates: {} } } });
    expect(assets.asset('pya').policy).toMatchObject({
      mode: 'enforce',
      failOpen: { onSpecUnavailable: false },
    });
  });
});

test('a lock is reloaded; a broken edit keeps the last good pins and says so', async () => {
  const asset = (await open({ lock: 'a.json' })).asset();
  let changes = 0;
  asset.onChange(() => changes++);
  writeFileSync(join(folder, 'a.json'), '{"lockVersion": 1,');
  await eventually(() =>
    expect(asset.status()).toMatchObject({ stale: true, problem: expect.stringContaining('a.json: line 1') }),
  );
  expect(assets.logs.at(-1).msg).toContain('keeping the last good pins');
  expect([asset.pins.tools.names(), changes]).toEqual([['a'], 0]);
  pin('a.json', tool('c'));
  await eventually(() => expect([asset.pins.tools.names(), changes]).toEqual([['c'], 1]));
  expect(asset.status()).toMatchObject({ stale: false, problem: null });
});

test('a changed config adds, changes and removes assets, and leaves the others as they are', async () => {
  await open({ lock: 'a.json', assets: { same: {}, moved: {}, broken: {}, gone: {} } });
  const { policy, pins } = assets.asset('same');
  const gone = assets.asset('gone');
  const entries = {
    same: {},
    moved: { lock: 'b.json', mode: 'warn' },
    broken: { lock: 'c.json' },
    late: { lock: 'c.json' },
  };
  await assets.apply({ lock: 'a.json', assets: entries });

  const names = (id) => assets.asset(id).pins?.tools.names();
  expect(assets.asset('same').policy).toBe(policy);
  expect(assets.asset('same').pins).toBe(pins);
  expect(assets.asset('moved').policy.mode).toBe('warn');
  expect(['moved', 'broken', 'late', 'gone'].map(names)).toEqual([['b'], ['a'], undefined, undefined]);
  expect(gone.pins).toBeUndefined();
  pin('c.json', tool('c'));
  await eventually(() => expect(['broken', 'late'].map(names)).toEqual([['c'], ['c']]));
});

describe('the quarantine', () => {
  const changes = ['description_changed'];
  const drifted = tool('a', 'changed');
  let now;

  beforeEach(async () => {
    now = 1e12;
    const { quarantine } = (await open({ lock: 'a.json' }, () => now)).asset();
    quarantine.sawDrift('tool', 'a', { digest: 'd', contract: contractHash('tool', drifted), changes });
    await assets.close();
  });

  test('survives a restart, where its quiet period starts again', async () => {
    now += 10 * QUIET_PERIOD_MS;
    const { quarantine } = (await open({ lock: 'a.json' }, () => now)).asset();
    quarantine.sawApproved('tool', new Set(['a']));
    expect(quarantine.changesOf('tool', 'a')).toEqual(changes);
    now += QUIET_PERIOD_MS;
    expect(quarantine.changesOf('tool', 'a')).toBeUndefined();
  });

  test('lifts for what was approved while the service was down', async () => {
    pin('a.json', drifted);
    expect((await open({ lock: 'a.json' })).asset().quarantine.isEmpty).toBe(true);
  });

  test('stops the start, or a whole reload, when its file is damaged', async () => {
    const file = readdirSync(folder, { recursive: true }).find((path) => path.includes('quarantine-'));
    writeFileSync(join(folder, file), '');
    await expect(open({ lock: 'a.json' })).rejects.toThrow(/quarantine-.*damaged/);

    await open({ assets: { b: { lock: 'b.json' } } });
    const changed = { mode: 'observe', assets: { b: { lock: 'b.json' }, default: { lock: 'a.json' } } };
    await expect(assets.apply(changed)).rejects.toThrow(/quarantine-.*damaged/);
    expect([assets.asset('b').policy.mode, assets.asset().policy.mode]).toEqual(['enforce', 'enforce']);
  });
});
