import type { Clock } from '../../base/clock.js';
import { sha256 } from '../../base/sha256.js';
import { SUBJECTS, type Approvable } from '../../drift/review/compare.js';
import { byName, keyOf, type Entry, type Ref, type Snapshot } from './snapshot.js';
import { inBatches, type Db } from './tables.js';
import type { Authorship } from './versions.js';

export const QUEUE_LIMITS = {
  entriesPerAsset: 2000,
  bytesPerAsset: 32 * 2 ** 20,
  bytesPerEntry: 2 ** 20,
  pendingVariantsPerName: 5,
};

/** Something that a gateway saw and nobody approved, without its text. */
export interface Sighting extends Omit<Entry, 'value'> {
  readonly bytes: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly rejection?: { readonly actor: string; readonly at: number; readonly note: string };
}

/** Names all that a decision on one name rests on: what is approved for it, and which variants were seen. */
export function basisOf(approved: readonly Ref[], seen: readonly Ref[]): string {
  return sha256(JSON.stringify([approved, seen].map((refs) => refs.map(keyOf).sort())));
}

/** The order in which entries get room, so that a flood of new tools can't push out a change to a trusted one. */
function pinnedNamesFirst<Item extends Omit<Entry, 'value'>>(
  snapshot: Snapshot,
  items: Iterable<Item>,
): Item[] {
  const isNew = (item: Item) => Number(snapshot.variants(item).length === 0);
  return [...items].sort((a, b) => isNew(a) - isNew(b));
}

/** What is past the limits. */
function overflow(snapshot: Snapshot, sightings: readonly Sighting[]): Sighting[] {
  const pending = sightings.filter(({ rejection }) => !rejection);
  const excess = new Set(
    [...byName(pending).values()].flatMap((variants) => variants.slice(QUEUE_LIMITS.pendingVariantsPerName)),
  );
  let [entries, bytes] = [0, 0];
  for (const sighting of pinnedNamesFirst(snapshot, sightings)) {
    if (excess.has(sighting)) continue;
    entries += 1;
    bytes += sighting.bytes;
    if (entries > QUEUE_LIMITS.entriesPerAsset || bytes > QUEUE_LIMITS.bytesPerAsset) excess.add(sighting);
  }
  return [...excess];
}

function digestBatches(refs: readonly Ref[]) {
  return SUBJECTS.flatMap((subject) =>
    inBatches(refs.flatMap((ref) => (ref.subject === subject ? [ref.digest] : []))).map((digests) => ({
      subject,
      digests,
    })),
  );
}

/** The unapproved descriptors and instructions that wait for review, or were rejected. */
export class Queue {
  constructor(private readonly clock: Clock) {}

  /** The most recently seen first. */
  async sightings(db: Db, assetId: string): Promise<Sighting[]> {
    const rows = await db
      .selectFrom('registry_queue')
      .select(['subject', 'digest', 'name_json', 'bytes', 'first_seen', 'last_seen'])
      .select(['rejected_by', 'rejected_at', 'note'])
      .where('asset_id', '=', assetId)
      .orderBy('last_seen', 'desc')
      .orderBy('first_seen', 'desc')
      .execute();
    return rows.map((row) => ({
      subject: row.subject,
      digest: row.digest,
      name: JSON.parse(row.name_json) as string,
      bytes: row.bytes,
      firstSeen: row.first_seen,
      lastSeen: row.last_seen,
      rejection:
        row.rejected_by === null
          ? undefined
          : { actor: row.rejected_by, at: row.rejected_at ?? 0, note: row.note ?? '' },
    }));
  }

  /** By `keyOf`. What is not in the queue is left out. */
  async values(db: Db, assetId: string, refs: readonly Ref[]): Promise<Map<string, Approvable>> {
    const values = new Map<string, Approvable>();
    for (const { subject, digests } of digestBatches(refs)) {
      const rows = await db
        .selectFrom('registry_queue')
        .select(['subject', 'digest', 'json'])
        .where((row) => row.and({ asset_id: assetId, subject }).and('digest', 'in', digests))
        .execute();
      for (const row of rows) values.set(keyOf(row), JSON.parse(row.json) as Approvable);
    }
    return values;
  }

  async observe(db: Db, snapshot: Snapshot, entries: readonly Entry[]): Promise<void> {
    const now = this.clock();
    const unapproved = new Map(
      entries.flatMap((entry) => (snapshot.find(entry) ? [] : [[keyOf(entry), entry]])),
    );
    const rows = pinnedNamesFirst(snapshot, unapproved.values())
      .slice(0, QUEUE_LIMITS.entriesPerAsset)
      .map(({ subject, digest, name, value }) => {
        const json = JSON.stringify(value);
        const seen = { first_seen: now, last_seen: now, bytes: Buffer.byteLength(json) };
        return {
          asset_id: snapshot.assetId,
          subject,
          digest,
          name_json: JSON.stringify(name),
          json,
          ...seen,
        };
      })
      .filter(({ bytes }) => bytes <= QUEUE_LIMITS.bytesPerEntry);

    let grew = false;
    for (const batch of inBatches(rows)) {
      const stored = await db
        .insertInto('registry_queue')
        .values(batch)
        .onConflict((conflict) =>
          conflict.columns(['asset_id', 'digest', 'subject']).doUpdateSet({ last_seen: now }),
        )
        .returning('first_seen')
        .execute();
      grew ||= stored.some(({ first_seen }) => first_seen === now);
    }
    if (grew)
      await this.remove(db, snapshot.assetId, overflow(snapshot, await this.sightings(db, snapshot.assetId)));
  }

  /** Without an author, puts them back among the pending. */
  async reject(db: Db, assetId: string, refs: readonly Ref[], by?: Authorship): Promise<void> {
    const rejection = {
      rejected_by: by?.actor ?? null,
      rejected_at: by ? this.clock() : null,
      note: by?.note ?? null,
    };
    for (const { subject, digests } of digestBatches(refs)) {
      await db
        .updateTable('registry_queue')
        .set(rejection)
        .where((row) => row.and({ asset_id: assetId, subject }).and('digest', 'in', digests))
        .execute();
    }
  }

  async remove(db: Db, assetId: string, refs: readonly Ref[]): Promise<void> {
    for (const { subject, digests } of digestBatches(refs)) {
      await db
        .deleteFrom('registry_queue')
        .where((row) => row.and({ asset_id: assetId, subject }).and('digest', 'in', digests))
        .execute();
    }
  }

  /** By asset. `newest` changes when a variant takes another's place. */
  async counts(db: Db): Promise<Map<string, { pending: number; rejected: number; newest: number }>> {
    const rows = await db
      .selectFrom('registry_queue')
      .select(({ fn }) => [
        'asset_id',
        fn.countAll<number>().as('total'),
        fn.count<number>('rejected_by').as('rejected'),
        fn.max('first_seen').as('newest'),
      ])
      .groupBy('asset_id')
      .execute();
    return new Map(
      rows.map(({ asset_id, total, rejected, newest }) => [
        asset_id,
        { pending: total - rejected, rejected, newest },
      ]),
    );
  }
}
