import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from './cli.js';
import { startEnvoy } from './envoy.js';
import { eventually } from './eventually.js';
import { startService } from './gateway.js';
import { callTool } from './mcp-requests.js';
import { scratchFolder } from './paths.js';

export const MODES = ['enforce', 'warn', 'observe'];
/** The wirings of `startEnvoy` under which the filter can enforce. */
export const SOUND_WIRINGS = ['generated', 'override', 'streamed', 'buffered'];

/** An asset for each mode, named after it. */
export const inEachMode = (asset) => Object.fromEntries(MODES.map((mode) => [mode, { mode, ...asset }]));

/** The text of the lock file that `driftgate pin` writes for a live server. It can stand for `pins`. */
export async function pinned(url) {
  const cwd = scratchFolder();
  const { code, stderr } = await driftgate(['pin', url], { cwd });
  if (code !== 0) throw new Error(stderr);
  return readFileSync(join(cwd, 'driftgate.lock.json'), 'utf8');
}

/**
 * One `driftgate serve` with many assets, so that each test can have a quarantine and evidence of its own.
 * `assets` maps an id to `{ pins, upstream, ...policy }`. One Envoy for each of `wirings` routes `/<id>` to
 * that asset, with the options in `envoy`. The rest goes to `startService`.
 */
export async function startGuarded({ upstream, assets, wirings = ['generated'], envoy, config, ...rest }) {
  const lockName = (id) => `${id}.lock.json`;
  const files = {};
  const policies = {};
  const routes = [];
  const all = { ...assets, marker: { pins: { tools: [] }, mode: 'enforce' } };
  for (const [id, { pins, upstream: own, stripPrefix, ...policy }] of Object.entries(all)) {
    files[lockName(id)] = typeof pins === 'string' ? pins : serialiseLock(pins);
    policies[id] = { lock: lockName(id), ...policy };
    routes.push({ prefix: `/${id}`, asset: id, upstream: own ?? upstream, stripPrefix });
  }
  const service = await startService({ ...rest, files, config: { ...config, assets: policies } });
  const stopService = service.stop;
  const limit = config?.limits?.maxMessageBytes;
  const envoys = {};
  const settings = {
    extproc: service.listen.extproc,
    routes,
    ...(limit && { maxMessageBytes: limit }),
    ...envoy,
  };
  await Promise.all(
    wirings.map(async (wiring) => (envoys[wiring] = await startEnvoy({ wiring, ...settings }))),
  );
  const at = (id, wiring = wirings[0], path = '/mcp') => `${envoys[wiring].url}/${id}${path}`;
  let markers = 0;

  return Object.assign(service, {
    envoys,
    at,
    lockName,
    writePins: (id, pins) => service.write(lockName(id), serialiseLock(pins)),
    /** All of an asset's evidence so far. The log is in order, so it waits for a later event of its own. */
    async evidenceOf(id) {
      const marker = `marker_${markers++}`;
      await callTool(at('marker'), marker);
      await eventually(() => expect(service.evidence().map((line) => line.tool_name)).toContain(marker));
      return service.evidence().filter((line) => line.asset_id === id);
    },
    stop: () => Promise.all([stopService(), ...Object.values(envoys).map((each) => each.stop())]),
  });
}
