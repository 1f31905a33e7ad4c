import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DriftgateError } from '../base/error.js';
import type { Config } from '../config/config.js';
import { readSecret, type Environment } from '../config/secret.js';
import type { StoreLocation } from '../store/store.js';
import { Signer } from './checkpoint.js';
import { readOrCreateKey, readPrivateKey } from './signing-key.js';

export type LedgerConfig = Pick<Config, 'stateDir' | 'mandates'>;

export async function locationOf(
  { stateDir, mandates }: LedgerConfig,
  env: Environment,
): Promise<StoreLocation> {
  const { store = 'sqlite', storeEnv } = mandates ?? {};
  if (storeEnv !== undefined) return { postgresUrl: (await readSecret({ env: storeEnv }, env)) as string };
  if (store === 'postgres') {
    throw new DriftgateError(
      'input',
      'mandates.storeEnv must name the variable that holds the postgres:// URL',
    );
  }
  return store === 'sqlite' ? { sqlitePath: join(stateDir, 'ledger.db') } : { postgresUrl: store };
}

export function keyFileOf({ stateDir, mandates }: LedgerConfig): string {
  return mandates?.signingKeyFile ?? join(stateDir, 'ledger.key');
}

/** Replicas that each made their own key: no one of them knows all the keys that may sign. */
export function hasUnsharedKeys({ mandates }: LedgerConfig, location: StoreLocation): boolean {
  return 'postgresUrl' in location && mandates?.signingKeyFile === undefined;
}

/** A key that the config names must exist, or a replica that lacks it would quietly sign with another. */
export async function signerOf(config: LedgerConfig): Promise<Signer> {
  const file = keyFileOf(config);
  if (config.mandates?.signingKeyFile === undefined) return new Signer(await readOrCreateKey(file));
  if (existsSync(file)) return new Signer(await readPrivateKey(file));
  throw new DriftgateError('input', `${file}: no such signing key; \`driftgate audit rotate-key\` makes one`);
}
