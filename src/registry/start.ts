import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Logger } from 'pino';
import { listenHttp } from '../api/listen-http.js';
import type { Clock } from '../base/clock.js';
import { DriftgateError, messageOf } from '../base/error.js';
import { readSecret } from '../config/secret.js';
import type { Approvals } from '../drift/pin-set.js';
import { fileError } from '../files/file-error.js';
import { createAtomically } from '../files/write.js';
import type { StoreLocation } from '../store/store.js';
import { newSecret } from './data/credentials.js';
import { openRegistryData, type RegistryData } from './data/registry-data.js';
import type { Role } from './data/tables.js';
import { Decisions } from './decisions.js';
import { registryApp } from './http/app.js';

const MIN_SECRET_LENGTH = 32;
const CLOSE_GRACE_MS = 2000;

export interface RegistryOptions {
  readonly listen: string;
  readonly stateDir: string;
  /** By default, SQLite in `stateDir`. */
  readonly store?: StoreLocation;
  readonly tokenFile?: string;
  readonly gatewayKeyFile?: string;
  /** The first approvals of assets that don't exist yet. */
  readonly seeds?: ReadonlyMap<string, Approvals>;
  readonly keptEvents?: number;
  readonly clock: Clock;
  readonly log: Logger;
}

export interface RunningRegistry {
  /** `host:port` */
  readonly address: string;
  readonly tokenFile: string;
  readonly gatewayKeyFile: string;
  close(): Promise<void>;
}

export function sqliteIn(stateDir: string): { sqlitePath: string } {
  return { sqlitePath: resolve(stateDir, 'registry.db') };
}

/** Another replica got there first. */
function ignoreConflict(caught: unknown): void {
  if (!(caught instanceof DriftgateError && caught.code === 'conflict')) throw caught;
}

/** The file is written before the hash is stored, so a crash between the two loses nothing. */
async function ensureFirstSecret(data: RegistryData, log: Logger, name: string, role: Role, file: string) {
  const { credentials } = data;
  const isFirst = !(await credentials.list()).some((credential) => credential.role === role);
  if (isFirst && !existsSync(file)) {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 }).catch((caught: unknown) => {
      throw fileError(file, 'write', caught);
    });
    await createAtomically(file, `${newSecret(role)}\n`, { mode: 0o600 }).catch(ignoreConflict);
  }
  if (!existsSync(file)) return;

  const secret = (await readSecret({ file }, {})) ?? '';
  if (isFirst) {
    if (secret.length < MIN_SECRET_LENGTH || secret.includes(' ')) {
      const rule = `at least ${MIN_SECRET_LENGTH} random characters, with no space`;
      throw new DriftgateError('input', `${file}: a token or key is ${rule}`);
    }
    await credentials.add(name, role, secret).catch(ignoreConflict);
  }
  if ((await credentials.holderOf(secret))?.role === role) {
    log.info(
      { file },
      role === 'reviewer' ? 'sign in with the token in this file' : 'the gateway key is in this file',
    );
  } else {
    log.warn({ file }, `this file holds no valid ${role} secret; \`driftgate registry token add\` makes one`);
  }
}

export async function startRegistry(options: RegistryOptions): Promise<RunningRegistry> {
  const { stateDir, clock, log, seeds = new Map<string, Approvals>() } = options;
  const { tokenFile = join(stateDir, 'admin.token'), gatewayKeyFile = join(stateDir, 'gateway.key') } =
    options;
  const data = await openRegistryData(options.store ?? sqliteIn(stateDir), clock, options.keptEvents);
  const app = registryApp(data, (error) => log.error({ error: messageOf(error) }, 'request failed'));

  async function close(): Promise<void> {
    // Browsers open connections ahead of need, which would hold the server open.
    const timer = setTimeout(() => app.server.closeAllConnections(), CLOSE_GRACE_MS);
    await app.close();
    clearTimeout(timer);
    await data.store.close();
  }

  try {
    await ensureFirstSecret(data, log, 'admin', 'reviewer', tokenFile);
    await ensureFirstSecret(data, log, 'gateway', 'gateway', gatewayKeyFile);
    for (const [assetId, lock] of seeds) {
      await new Decisions(data).import(assetId, lock, 0, { actor: '(seed)' }).catch(ignoreConflict);
    }
    return { address: await listenHttp(app, options.listen, 'registry'), tokenFile, gatewayKeyFile, close };
  } catch (caught) {
    await close();
    throw caught;
  }
}
