import { DriftgateError } from '../base/error.js';
import type { Approvals } from '../drift/pin-set.js';
import { approve, withdraw } from '../drift/review/approval.js';
import { nameKeyOf } from '../drift/review/compare.js';
import { checkName } from './data/names.js';
import { basisOf, type Sighting } from './data/queue.js';
import type { RegistryData } from './data/registry-data.js';
import { byName, keyOf, type Ref, type Snapshot } from './data/snapshot.js';
import type { Db, VersionAction } from './data/tables.js';
import type { Authorship } from './data/versions.js';

/** A queue entry as a reviewer saw it. */
export interface Shown extends Ref {
  readonly basis: string;
}

/** An approval is made whole or not at all. `instead` is what there now is to review in place of the stale entries. */
export type ApprovalOutcome =
  | { readonly version: number; readonly stale?: undefined }
  | { readonly stale: readonly Ref[]; readonly instead: readonly Ref[] };

/** All that changes what is approved. Each decision is one transaction, so no two reviewers undo each other. */
export class Decisions {
  constructor(private readonly data: RegistryData) {}

  approve(
    assetId: string,
    shown: readonly Shown[],
    keepOld: boolean,
    by: Authorship,
  ): Promise<ApprovalOutcome> {
    const { store, versions, queue } = this.data;
    return store.write(async (db) => {
      const base = await versions.current(db, assetId);
      const sightings = await queue.sightings(db, assetId);
      const byKey = new Map(sightings.map((sighting) => [keyOf(sighting), sighting]));
      const groups = byName(sightings);
      const siblings = (sighting: Sighting) => groups.get(nameKeyOf(sighting)) ?? [];

      // What another reviewer has just approved is done, not stale.
      const open = shown.filter((item) => !base.find(item));
      const stale = open.filter((item) => {
        const sighting = byKey.get(keyOf(item));
        return (
          !sighting ||
          sighting.rejection ||
          item.basis !== basisOf(base.variants(sighting), siblings(sighting))
        );
      });
      const sightingsOf = (refs: readonly Ref[]) => refs.flatMap((ref) => byKey.get(keyOf(ref)) ?? []);
      if (stale.length > 0) {
        const instead = sightingsOf(stale).flatMap((sighting) => siblings(sighting).slice(0, 1));
        return { stale, instead: [...new Set(instead)] };
      }

      const chosen = sightingsOf(open);
      const values = await queue.values(db, assetId, chosen);
      const approvals = chosen.flatMap((sighting) => {
        const value = values.get(keyOf(sighting));
        return value === undefined ? [] : [{ subject: sighting.subject, value }];
      });
      // The server had moved on from these before the approved variant first appeared.
      const outdated = chosen.flatMap((sighting) =>
        siblings(sighting).filter((other) => !other.rejection && other.lastSeen < sighting.firstSeen),
      );
      await queue.remove(db, assetId, outdated);
      return this.#commit(db, base, approve(base.approvals, approvals, { keepOld }), 'approve', by);
    });
  }

  /** Without an author, takes rejections back. */
  reject(assetId: string, refs: readonly Ref[], by?: Authorship): Promise<void> {
    const { store, versions, queue } = this.data;
    return store.write(async (db) => {
      const base = await versions.current(db, assetId);
      const [approved] = refs.flatMap((ref) => base.find(ref) ?? []);
      if (approved) {
        throw new DriftgateError(
          'conflict',
          `${approved.name} was approved in version ${approved.since}; withdraw it on the asset's page`,
        );
      }
      await queue.reject(db, assetId, refs, by);
    });
  }

  withdraw(assetId: string, refs: readonly Ref[], by: Authorship): Promise<{ version: number }> {
    return this.data.store.write(async (db) => {
      const base = await this.data.versions.current(db, assetId);
      const pins = refs.flatMap((ref) => base.find(ref) ?? []);
      return this.#commit(db, base, withdraw(base.approvals, pins), 'withdraw', by);
    });
  }

  /** Adds a version that approves what an earlier one did. */
  rollBack(assetId: string, to: number, expected: number, by: Authorship): Promise<{ version: number }> {
    return this.data.store.write(async (db) => {
      const base = await this.#base(db, assetId, expected);
      const { approvals } = await this.data.versions.at(db, assetId, to);
      const note = [`To version ${to}.`, by.note].filter(Boolean).join(' ');
      return this.#commit(db, base, approvals, 'rollback', { ...by, note });
    });
  }

  /** Makes an asset's approvals those of a lock file. `expected` is its present version, or 0 if it must be new. */
  import(assetId: string, lock: Approvals, expected: number, by: Authorship): Promise<{ version: number }> {
    checkName(assetId, 'an asset id');
    return this.data.store.write(async (db) => {
      const base = await this.#base(db, assetId, expected);
      return this.#commit(db, base, lock, expected === 0 ? 'create' : 'import', by);
    });
  }

  async #base(db: Db, assetId: string, expected: number): Promise<Snapshot> {
    const base = await this.data.versions.currentOrEmpty(db, assetId);
    if (base.version === expected) return base;
    throw new DriftgateError(
      'conflict',
      expected === 0
        ? `the asset ${assetId} already exists`
        : `${assetId} is at version ${base.version}, not ${expected}: look at what changed, then try again`,
    );
  }

  async #commit(db: Db, base: Snapshot, approvals: Approvals, action: VersionAction, by: Authorship) {
    const { version, added } = await this.data.versions.commit(db, base, approvals, { ...by, action });
    await this.data.queue.remove(db, base.assetId, added);
    return { version };
  }
}
