import { DriftgateError } from '../../base/error.js';
import { readSecret } from '../../config/secret.js';
import type { Approvals } from '../../drift/pin-set.js';
import { readLockFile } from '../../pins/lock-file.js';
import { sqliteIn, startRegistry } from '../../registry/start.js';
import type { StoreLocation } from '../../store/store.js';
import { createLog } from '../service/log.js';
import { untilSignalled } from '../service/signals.js';

export interface StoreOptions {
  readonly stateDir: string;
  readonly storeEnv?: string;
}

export interface ServeOptions extends StoreOptions {
  readonly listen: string;
  readonly tokenFile?: string;
  readonly gatewayKeyFile?: string;
  readonly seed?: readonly string[];
  readonly keepEvents?: string;
}

export async function storeLocation({ stateDir, storeEnv }: StoreOptions): Promise<StoreLocation> {
  if (storeEnv === undefined) return sqliteIn(stateDir);
  return { postgresUrl: (await readSecret({ env: storeEnv }, process.env)) ?? '' };
}

async function readSeeds(flags: readonly string[]): Promise<Map<string, Approvals>> {
  const seeds = new Map<string, Approvals>();
  for (const flag of flags) {
    const [, asset, file] = /^([^=]+)=(.+)$/.exec(flag) ?? [];
    if (!asset || !file) throw new DriftgateError('input', `--seed ${flag}: write it as ASSET=LOCK_FILE`);
    if (seeds.has(asset)) throw new DriftgateError('input', `--seed names ${asset} twice`);
    seeds.set(asset, await readLockFile(file));
  }
  return seeds;
}

export async function serveRegistry(options: ServeOptions): Promise<void> {
  const { keepEvents, seed = [] } = options;
  if (keepEvents !== undefined && !/^[1-9]\d{0,11}$/.test(keepEvents)) {
    throw new DriftgateError('input', '--keep-events must be a whole number above 0');
  }
  const log = createLog();
  const registry = await startRegistry({
    ...options,
    store: await storeLocation(options),
    seeds: await readSeeds(seed),
    keptEvents: keepEvents === undefined ? undefined : Number(keepEvents),
    clock: Date.now,
    log,
  });
  const signalled = untilSignalled();
  log.info({ listen: { registry: registry.address } }, 'ready');
  await signalled;
  await registry.close();
}
