import { existsSync } from 'node:fs';
import { DriftgateError } from '../../base/error.js';
import { readLockFile, serialiseLock } from '../../pins/lock-file.js';
import { newSecret } from '../../registry/data/credentials.js';
import { openRegistryData, type RegistryData } from '../../registry/data/registry-data.js';
import { Decisions } from '../../registry/decisions.js';
import { printJson } from '../review/output.js';
import { table } from '../table.js';
import { storeLocation, type StoreOptions } from './serve.js';

type ReportOptions = StoreOptions & { readonly json?: boolean };
export type TokenOptions = StoreOptions & { readonly gateway?: boolean; readonly asset?: string };
export type ImportOptions = ReportOptions & { readonly replace?: boolean };

/** Works on the store itself; a running registry sees a change at once. */
async function withData(options: StoreOptions, work: (data: RegistryData) => Promise<void>): Promise<void> {
  const location = await storeLocation(options);
  // In the wrong folder, a new store would take the change and the real one would never see it.
  if ('sqlitePath' in location && !existsSync(location.sqlitePath)) {
    throw new DriftgateError(
      'input',
      `${location.sqlitePath}: no registry here. Start \`driftgate registry\` once, or pass its --state-dir or --store-env`,
    );
  }
  const data = await openRegistryData(location, Date.now);
  try {
    await work(data);
  } finally {
    await data.store.close();
  }
}

export function addToken(name: string, options: TokenOptions): Promise<void> {
  const role = options.gateway ? 'gateway' : 'reviewer';
  if (options.asset !== undefined && role !== 'gateway') {
    throw new DriftgateError('input', '--asset limits a gateway key: add --gateway');
  }
  return withData(options, async ({ credentials }) => {
    const secret = newSecret(role);
    await credentials.add(name, role, secret, options.asset);
    console.error(`Added the ${role} ${name}. Only a hash is kept, so this is shown once.`);
    console.log(secret);
  });
}

export function listTokens(options: ReportOptions): Promise<void> {
  return withData(options, async ({ credentials }) => {
    const tokens = (await credentials.list()).map(({ name, role, asset_id, created_at, revoked_at }) => ({
      name,
      role,
      asset: asset_id,
      created: new Date(created_at).toISOString(),
      revoked: revoked_at === null ? null : new Date(revoked_at).toISOString(),
    }));
    const rows = tokens.map(({ name, role, asset, created, revoked }) => [
      name,
      role,
      asset ?? 'all',
      created,
      revoked ?? '',
    ]);
    if (options.json) printJson({ tokens });
    else console.log(table([['NAME', 'ROLE', 'ASSET', 'CREATED', 'REVOKED'], ...rows]));
  });
}

export function revokeToken(name: string, options: StoreOptions): Promise<void> {
  return withData(options, async ({ credentials }) => {
    await credentials.revoke(name);
    console.log(`Revoked ${name}.`);
  });
}

export async function importLock(asset: string, file: string, options: ImportOptions): Promise<void> {
  const lock = await readLockFile(file);
  await withData(options, async (data) => {
    const present = (await data.store.read((db) => data.versions.find(db, asset)))?.version ?? 0;
    if (present > 0 && !options.replace) {
      throw new DriftgateError(
        'conflict',
        `the asset ${asset} exists; --replace makes this file its next version`,
      );
    }
    const { version } = await new Decisions(data).import(asset, lock, present, { actor: '(command line)' });
    const changed = version !== present;
    if (options.json) printJson({ asset, version, changed });
    else console.log(`${asset} is ${changed ? 'now' : 'unchanged,'} at version ${version}.`);
  });
}

export function exportLock(asset: string, options: StoreOptions): Promise<void> {
  return withData(options, async ({ store, versions }) => {
    process.stdout.write(serialiseLock((await store.read((db) => versions.current(db, asset))).approvals));
  });
}
