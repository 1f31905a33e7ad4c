import { LRUCache } from 'lru-cache';
import type { Clock } from '../../base/clock.js';
import type { Approvals } from '../../drift/pin-set.js';
import { nameKeyOf, nameOf, type Approvable, type Subject } from '../../drift/review/compare.js';
import { NotFoundError } from './names.js';
import { entriesOf, Snapshot, type Entry } from './snapshot.js';
import { inBatches, type Db, type VersionAction } from './tables.js';

const CACHED_PINS = 100_000;
const NAMES_IN_SUMMARY = 6;
const HISTORY_PAGE = 50;

type Manifest = [subject: Subject, digest: string, since: number, optional: boolean][];

export interface Authorship {
  readonly actor: string;
  readonly note?: string;
}

export interface ChangeSummary {
  /** Of the names that gained or lost a variant, or the mark `optional`. */
  readonly count: number;
  readonly names: readonly string[];
}

export interface VersionInfo extends Authorship {
  readonly version: number;
  readonly at: number;
  readonly action: VersionAction;
  readonly changed: ChangeSummary;
}

function summarise(entries: readonly Entry[]): ChangeSummary {
  const names = [...new Map(entries.map((entry) => [nameKeyOf(entry), entry.name])).values()];
  return { count: names.length, names: names.slice(0, NAMES_IN_SUMMARY) };
}

/** Each asset's approvals over time. Versions are only ever added. */
export class Versions {
  readonly #snapshots = new LRUCache<string, Snapshot>({
    maxSize: CACHED_PINS,
    sizeCalculation: ({ pins }) => pins.length + 1,
  });

  constructor(private readonly clock: Clock) {}

  /** Asks the store each time: another replica, or the command line, may have added a version. */
  async find(db: Db, assetId: string): Promise<Snapshot | undefined> {
    const asset = await db
      .selectFrom('registry_assets')
      .select('version')
      .where('id', '=', assetId)
      .executeTakeFirst();
    return asset && this.at(db, assetId, asset.version);
  }

  async current(db: Db, assetId: string): Promise<Snapshot> {
    const snapshot = await this.find(db, assetId);
    if (!snapshot) throw new NotFoundError(`asset ${assetId}`);
    return snapshot;
  }

  /** For an asset that doesn't exist yet, the empty version 0. */
  async currentOrEmpty(db: Db, assetId: string): Promise<Snapshot> {
    return (await this.find(db, assetId)) ?? this.at(db, assetId, 0);
  }

  /** Never for a version that the same transaction added: it would stay cached after a rollback. Version 0 is empty. */
  async at(db: Db, assetId: string, version: number): Promise<Snapshot> {
    if (version === 0) return new Snapshot(assetId, 0, []);
    const key = `${version} ${assetId}`;
    const cached = this.#snapshots.get(key);
    if (cached) return cached;

    const row = await db
      .selectFrom('registry_versions')
      .select('manifest_json')
      .where('asset_id', '=', assetId)
      .where('version', '=', version)
      .executeTakeFirst();
    if (!row) throw new NotFoundError(`version ${version} of ${assetId}`);
    const manifest = JSON.parse(row.manifest_json) as Manifest;
    const contents = new Map<string, string>();
    for (const digests of inBatches(manifest.map(([, digest]) => digest))) {
      const rows = await db
        .selectFrom('registry_contents')
        .selectAll()
        .where('digest', 'in', digests)
        .execute();
      for (const { digest, json } of rows) contents.set(digest, json);
    }
    const pins = manifest.map(([subject, digest, since, optional]) => {
      const value = JSON.parse(contents.get(digest) ?? '') as Approvable;
      return { subject, digest, since, optional, value, name: nameOf(value) };
    });
    const snapshot = new Snapshot(assetId, version, pins);
    this.#snapshots.set(key, snapshot);
    return snapshot;
  }

  /** Adds the version after `base`, unless it would approve just the same. Returns what is newly approved. */
  async commit(
    db: Db,
    base: Snapshot,
    approvals: Approvals,
    { actor, note = '', action }: Authorship & { action: VersionAction },
  ): Promise<{ version: number; added: Entry[] }> {
    const entries = entriesOf(approvals);
    const { added, removed } = base.difference(entries);
    const marked = entries.filter((entry) => base.find(entry)?.optional === !entry.optional);
    const changed = [...added, ...removed, ...marked];
    if (base.version > 0 && changed.length === 0) return { version: base.version, added };

    const version = base.version + 1;
    for (const batch of inBatches(added)) {
      await db
        .insertInto('registry_contents')
        .values(batch.map(({ digest, value }) => ({ digest, json: JSON.stringify(value) })))
        .onConflict((conflict) => conflict.column('digest').doNothing())
        .execute();
    }
    const manifest: Manifest = entries.map((entry) => [
      entry.subject,
      entry.digest,
      base.find(entry)?.since ?? version,
      entry.optional ?? false,
    ]);
    await db
      .insertInto('registry_versions')
      .values({
        asset_id: base.assetId,
        version,
        at: this.clock(),
        actor,
        action,
        note,
        manifest_json: JSON.stringify(manifest),
        changes_json: JSON.stringify(summarise(changed)),
      })
      .execute();
    const state = { version, tools: new Set(approvals.tools.map(nameOf)).size };
    await db
      .insertInto('registry_assets')
      .values({ id: base.assetId, ...state })
      .onConflict((conflict) => conflict.column('id').doUpdateSet(state))
      .execute();
    return { version, added };
  }

  /** A page of versions, newest first. */
  async history(db: Db, assetId: string, before?: number): Promise<VersionInfo[]> {
    let query = this.#infoOf(db, assetId).orderBy('version', 'desc').limit(HISTORY_PAGE);
    if (before !== undefined) query = query.where('version', '<', before);
    return (await query.execute()).map(({ changes_json, ...info }) => ({
      ...info,
      changed: JSON.parse(changes_json) as ChangeSummary,
    }));
  }

  /** Who made each of some versions, and when. */
  async authors(db: Db, assetId: string, versions: readonly number[]) {
    const authors = new Map<number, { actor: string; at: number }>();
    for (const batch of inBatches([...new Set(versions)])) {
      const rows = await this.#infoOf(db, assetId).where('version', 'in', batch).execute();
      for (const { version, actor, at } of rows) authors.set(version, { actor, at });
    }
    return authors;
  }

  assets(db: Db) {
    return db
      .selectFrom('registry_assets as asset')
      .innerJoin('registry_versions as latest', (join) =>
        join.onRef('latest.asset_id', '=', 'asset.id').onRef('latest.version', '=', 'asset.version'),
      )
      .select(['asset.id', 'asset.version', 'asset.tools', 'latest.at', 'latest.actor'])
      .orderBy('asset.id')
      .execute();
  }

  #infoOf(db: Db, assetId: string) {
    return db
      .selectFrom('registry_versions')
      .select(['version', 'at', 'actor', 'action', 'note', 'changes_json'])
      .where('asset_id', '=', assetId);
  }
}
