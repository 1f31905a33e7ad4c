import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { nameKeyOf } from '../drift/review/compare.js';
import type { HintContext } from '../drift/review/hints.js';
import { riskiestFirst, type Review } from '../drift/review/review.js';
import { NotFoundError } from './data/names.js';
import { basisOf, type Sighting } from './data/queue.js';
import type { RegistryData } from './data/registry-data.js';
import { byName, keyOf, type Ref, type Snapshot } from './data/snapshot.js';
import type { Db } from './data/tables.js';
import { asText, diffOf, reviewEntry, summaryOf } from './diff-view.js';
import { Neighbourhood } from './neighbourhood.js';

const MAX_LISTED = 2000;

function standingOf(base: Snapshot, sighting: Sighting, groups: Map<string, Sighting[]>) {
  const siblings = groups.get(nameKeyOf(sighting)) ?? [];
  const { firstSeen, lastSeen, rejection } = sighting;
  return {
    asset: base.assetId,
    basis: basisOf(base.variants(sighting), siblings),
    /** Another variant first appeared after this one was last seen. */
    superseded: siblings.some((other) => other.firstSeen > lastSeen),
    firstSeen,
    lastSeen,
    rejection,
  };
}

/** The queue as reviewers see it. */
export class Reviews {
  /** Without descriptors and details, which a list doesn't show. */
  readonly #briefs = new LRUCache<string, Review>({ max: 20_000 });
  readonly #neighbourhood: Neighbourhood;

  constructor(private readonly data: RegistryData) {
    this.#neighbourhood = new Neighbourhood(data.versions);
  }

  /** The riskiest first. */
  list(rejected: boolean, onlyAsset?: string) {
    const { store, versions, queue } = this.data;
    return store.read(async (db) => {
      const assetIds = onlyAsset === undefined ? (await queue.counts(db)).keys() : [onlyAsset];
      await this.#neighbourhood.catchUp(db);
      const listed = [];
      for (const assetId of assetIds) {
        const base = await versions.current(db, assetId);
        const sightings = await queue.sightings(db, assetId);
        const groups = byName(sightings);
        const wanted = sightings.filter(({ rejection }) => Boolean(rejection) === rejected);
        for (const [sighting, brief] of await this.#briefsOf(db, base, wanted)) {
          listed.push({ brief, standing: standingOf(base, sighting, groups) });
        }
      }
      listed.sort(
        (a, b) =>
          Number(a.standing.superseded) - Number(b.standing.superseded) || riskiestFirst(a.brief, b.brief),
      );
      return {
        total: listed.length,
        items: listed
          .slice(0, MAX_LISTED)
          .map(({ brief, standing }) => ({ ...summaryOf(brief), ...standing })),
      };
    });
  }

  detail(assetId: string, ref: Ref) {
    const { store, versions, queue } = this.data;
    return store.read(async (db) => {
      const base = await versions.current(db, assetId);
      const sightings = await queue.sightings(db, assetId);
      const sighting = sightings.find((candidate) => keyOf(candidate) === keyOf(ref));
      const value = (await queue.values(db, assetId, [ref])).get(keyOf(ref));
      if (!sighting || value === undefined) throw new NotFoundError('such entry in the queue any more');
      const reviewed = reviewEntry(base, { ...sighting, value }, await this.hintContext(db, base));
      return {
        ...diffOf(reviewed),
        ...standingOf(base, sighting, byName(sightings)),
        approvedVariants: base.variants(sighting).length,
        whole: { before: asText(reviewed.approved), after: asText(value) },
      };
    });
  }

  async hintContext(db: Db, base: Snapshot): Promise<HintContext> {
    await this.#neighbourhood.catchUp(db);
    return this.#neighbourhood.contextOf(base);
  }

  async #briefsOf(db: Db, base: Snapshot, sightings: readonly Sighting[]): Promise<Map<Sighting, Review>> {
    const briefs = new Map<Sighting, Review>();
    if (sightings.length === 0) return briefs;
    const context = this.#neighbourhood.contextOf(base);
    const cacheKey = (sighting: Sighting) =>
      `${base.assetId} ${context.stamp} ${basisOf(base.variants(sighting), [sighting])}`;
    const missing = sightings.filter((sighting) => {
      const brief = this.#briefs.get(cacheKey(sighting));
      if (brief) briefs.set(sighting, brief);
      return !brief;
    });
    const values = await this.data.queue.values(db, base.assetId, missing);
    for (const sighting of missing) {
      const value = values.get(keyOf(sighting));
      if (value === undefined) continue;
      // A server chooses how much there is to read, and gateways must get their verdicts meanwhile.
      await nextTurn();
      const brief = this.#briefs.get(cacheKey(sighting)) ?? {
        ...reviewEntry(base, { ...sighting, value }, context),
        ...{ live: undefined, approved: undefined, details: [] },
      };
      this.#briefs.set(cacheKey(sighting), brief);
      briefs.set(sighting, brief);
    }
    return briefs;
  }
}
