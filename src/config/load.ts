import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isJsonObject, type JsonObject } from '../base/json.js';
import { readText } from '../files/read.js';
import { invalid, validate } from '../files/validate.js';
import { stampOf } from '../files/watcher.js';
import { entrySettings, topLevelSettings, type Origin } from './asset-settings.js';
import { DEFAULT_CONFIG_FILE, DEFAULT_LOCK_FILE, type AssetSettings, type Config } from './config.js';
import type { Mode } from './policy.js';
import { configSchema, type ConfigKeys } from './schema.js';
import { secretRef } from './secret.js';
import { parseYaml } from './yaml-source.js';

const MAX_CONFIG_BYTES = 16 * 2 ** 20;

/** What a command's flags say. Their paths are relative to the working directory. */
export interface ConfigOptions {
  /** By default driftgate.yaml, if there is one. */
  readonly file?: string;
  /** For every asset. */
  readonly mode?: Mode;
  readonly lock?: string;
  /** Addresses for the listeners that the file doesn't set. */
  readonly listen?: Partial<Config['listen']>;
}

export function configFileOf({ file }: ConfigOptions): string | undefined {
  return file ?? (existsSync(DEFAULT_CONFIG_FILE) ? DEFAULT_CONFIG_FILE : undefined);
}

export async function loadConfig(options: ConfigOptions = {}): Promise<Config> {
  const file = configFileOf(options);
  if (file === undefined) return resolveConfig({}, { source: 'config', folder: resolve() }, options);
  const stamp = await stampOf(file);
  const { value, source } = parseYaml(await readText(file, MAX_CONFIG_BYTES), file);
  // More likely a failed write than a wish for no mandates.
  if (value === null) throw invalid(file, [], 'the file is empty; for the defaults, write {} or remove it');
  const origin = { source, folder: dirname(resolve(file)) };
  return { ...resolveConfig(value, origin, options), file: resolve(file), stamp };
}

function resolveConfig(written: unknown, origin: Origin, options: ConfigOptions): Config {
  const { source, folder } = origin;
  if (!isJsonObject(written)) throw invalid(source, [], 'must be a map of keys, such as "mode: enforce"');
  const top = withOptions(written, folder, options);
  const keys = validate(configSchema, top, source);
  const entries = Object.entries(top.assets ?? {});
  if (keys.a2d && keys.a2d.assetId === undefined && entries.length === 0) {
    throw invalid(source, ['a2d', 'assetId'], 'is required, unless there are entries under assets');
  }
  if (keys.admin.tokenEnv !== undefined && keys.admin.tokenFile !== undefined) {
    throw invalid(source, ['admin', 'tokenFile'], 'set either tokenEnv or tokenFile, not both');
  }

  let topLevel = topLevelSettings(keys, origin);
  const ofEntries = entries.map(([id, entry]) =>
    entrySettings(id, entry, { written: top, mandates: keys.mandates }, origin),
  );
  const isLockChosen = 'lock' in written || options.lock !== undefined;
  if (!isLockChosen && ofEntries.some((entry) => skipsMandatesOf(entry, topLevel))) {
    topLevel = { ...topLevel, lock: undefined };
  }
  const served = (topLevel.lock ?? topLevel.a2d) ? [topLevel, ...ofEntries] : ofEntries;
  const assets = new Map(served.map((settings) => [settings.id, settings]));
  const { mode } = options;
  if (mode) for (const [id, settings] of assets) assets.set(id, { ...settings, mode });
  refuseSharedRoutes(assets, origin);

  const { tokenEnv, tokenFile } = keys.admin;
  return {
    ...withAbsolutePaths(keys, folder),
    limits: keys.limits,
    adminToken: secretRef({ env: tokenEnv, file: tokenFile }, 'DRIFTGATE_ADMIN_TOKEN', folder),
    gate: { ...keys.gate, tokenFile: keys.gate.tokenFile && resolve(folder, keys.gate.tokenFile) },
    topLevel: assets.get(topLevel.id) ?? topLevel,
    assets,
    lockOwners: lockOwnersOf(assets, new Map([[topLevel.id, written], ...entries])),
  };
}

/** Whether a route that names no asset would reach the entry's tools with no mandate in force. */
function skipsMandatesOf({ lock, mandates }: AssetSettings, topLevel: AssetSettings): boolean {
  return lock === topLevel.lock && mandates?.mode === 'enforce' && topLevel.mandates?.mode !== 'enforce';
}

/** An asset that names a file in its own keys comes before one that inherits it, or has it by default. */
function lockOwnersOf(assets: ReadonlyMap<string, AssetSettings>, ownKeys: ReadonlyMap<string, unknown>) {
  const naming = [...assets.values()].filter(({ id }) => {
    const keys = ownKeys.get(id);
    return isJsonObject(keys) && 'lock' in keys;
  });
  const owners = new Map<string, AssetSettings>();
  for (const asset of [...naming, ...assets.values()]) {
    if (asset.lock !== undefined && !owners.has(asset.lock)) owners.set(asset.lock, asset);
  }
  return owners;
}

function withOptions(written: JsonObject, folder: string, { mode, lock, listen }: ConfigOptions): JsonObject {
  const top = { ...written };
  if (mode) top.mode = mode;
  if (listen && isJsonObject(top.listen ?? {})) top.listen = { ...listen, ...(top.listen as JsonObject) };
  if (lock !== undefined) {
    top.lock = resolve(lock);
    delete top.a2d;
    if (isJsonObject(top.decision)) top.decision = { ...top.decision, source: 'cache' };
  } else if (!('lock' in top || 'a2d' in top) && existsSync(join(folder, DEFAULT_LOCK_FILE))) {
    top.lock = DEFAULT_LOCK_FILE;
  }
  return top;
}

function withAbsolutePaths(
  { stateDir, listen, mandates, tls: { extproc: tls } }: ConfigKeys,
  folder: string,
) {
  const absolute = (path: string) => resolve(folder, path);
  const extproc = listen.extproc.replace(/(?<=^unix:).+/, absolute);
  return {
    stateDir: absolute(stateDir),
    listen: { ...listen, extproc },
    mandates: mandates && {
      ...mandates,
      signingKeyFile: mandates.signingKeyFile && absolute(mandates.signingKeyFile),
    },
    tls: {
      extproc: tls && {
        cert: absolute(tls.cert),
        key: absolute(tls.key),
        clientCa: tls.clientCa && absolute(tls.clientCa),
      },
    },
  };
}

function refuseSharedRoutes(assets: ReadonlyMap<string, AssetSettings>, { source }: Origin): void {
  const owners = new Map<string, string>();
  for (const { id, routes } of assets.values()) {
    for (const [index, route] of routes.entries()) {
      const owner = owners.get(route) ?? id;
      if (owner !== id) throw invalid(source, ['assets', id, 'routes', index], `is also a route of ${owner}`);
      owners.set(route, id);
    }
  }
}
