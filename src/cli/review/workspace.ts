import { existsSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { DriftgateError, messageOf } from '../../base/error.js';
import {
  DEFAULT_CONFIG_FILE,
  DEFAULT_LOCK_FILE,
  type AssetSettings,
  type Config,
} from '../../config/config.js';
import { Neighbours, type Neighbour } from '../../drift/review/neighbours.js';
import { readLockFile, type Lock } from '../../pins/lock-file.js';
import type { LockOptions } from './options.js';
import { remark } from './output.js';

/** The lock file that a command works on, and the asset that it belongs to when there is a config. */
export interface Workspace {
  readonly lockPath: string;
  readonly service?: { readonly config: Config; readonly asset: AssetSettings };
}

export async function openWorkspace(options: LockOptions & { seen?: boolean }): Promise<Workspace> {
  // Loading the config's schema takes as long as a whole diff.
  if (!(options.config ?? options.asset ?? options.seen) && !existsSync(DEFAULT_CONFIG_FILE)) {
    return { lockPath: options.lock ?? DEFAULT_LOCK_FILE };
  }
  const { loadConfig } = await import('../../config/load.js');
  const config = await loadConfig({ file: options.config });
  const asset = chooseAsset(config, options);
  if (options.lock === undefined && asset.a2d) {
    throw new DriftgateError(
      'input',
      `the pins of ${asset.id} are in a registry: review them in its console, or name a file with --lock`,
    );
  }
  const configured = asset.lock ?? defaultLockOf(config);
  return { lockPath: options.lock ?? relative('.', configured), service: { config, asset } };
}

function defaultLockOf({ file }: Config): string {
  return resolve(dirname(file ?? '.'), DEFAULT_LOCK_FILE);
}

function chooseAsset(config: Config, { asset: id, lock }: LockOptions): AssetSettings {
  const { assets, topLevel, lockOwners } = config;
  const all = [...assets.values()];
  const known = all.length > 0 ? `the config has ${[...assets.keys()].join(', ')}` : 'the config has none';
  if (id !== undefined) {
    const named = assets.get(id) ?? (id === topLevel.id ? topLevel : undefined);
    if (!named) throw new DriftgateError('input', `--asset ${id}: no such asset; ${known}`);
    return named;
  }
  if (lock !== undefined) return lockOwners.get(resolve(lock)) ?? topLevel;
  if (assets.has(topLevel.id)) return topLevel;
  const defaultLock = defaultLockOf(config);
  const owner = lockOwners.get(defaultLock);
  if (owner && existsSync(defaultLock)) return owner;
  if (all.length > 1) throw new DriftgateError('input', `name an asset with --asset; ${known}`);
  return all[0] ?? topLevel;
}

export function readPins({ lockPath }: Workspace): Promise<Lock> {
  if (existsSync(lockPath)) return readLockFile(lockPath);
  throw new DriftgateError('input', `${lockPath}: no such file. \`driftgate pin\` makes a lock file`);
}

/** The tools in the config's other lock files. They only feed hints, so one that can't be read stops nothing. */
export async function readNeighbours({ lockPath, service }: Workspace): Promise<Neighbours> {
  const tools: Neighbour[][] = [];
  for (const [lock, { id }] of service?.config.lockOwners ?? []) {
    if (lock === service?.asset.lock || lock === resolve(lockPath) || !existsSync(lock)) continue;
    try {
      tools.push((await readLockFile(lock)).tools.map(({ name }) => ({ asset: id, name })));
    } catch (caught) {
      remark(`Names were not compared with those of ${id}: ${messageOf(caught)}`);
    }
  }
  return new Neighbours(tools.flat());
}

/** Taking a pin away usually hides a tool, but this setting turns that round. */
export function warnIfUnguarded({ service }: Workspace): void {
  if (service?.asset.enforce.allowAddedTools) {
    remark('Warning: enforce.allowAddedTools is on, so a tool with no pin left passes unchecked.');
  }
}
