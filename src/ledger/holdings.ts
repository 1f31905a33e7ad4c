import { LRUCache } from 'lru-cache';
import { sha256 } from '../base/sha256.js';
import { parseStoredMandate, type StoredMandate } from '../mandate/inline/stored-mandate.js';
import { inChunks, type Db } from './tables.js';

export function callerKey(caller: string): string {
  return sha256(JSON.stringify(caller));
}

export function mandateOfRow({ body }: { body: string }): StoredMandate {
  return parseStoredMandate(JSON.parse(body));
}

/** One caller's mandates. */
export interface Holding {
  /** Those not revoked, in the order in which they are tried: the first to expire, then by id. */
  readonly mandates: StoredMandate[];
  hasRevoked: boolean;
}

/** Expired mandates allow nothing, and pile up where each purchase has its own. A few can explain a refusal. */
const RECENTLY_EXPIRED = 16;

export function withoutLongExpired({ mandates }: Holding, nowMs: number): StoredMandate[] {
  const second = Math.floor(nowMs / 1000);
  const expired = mandates.findLastIndex(({ valid_until }) => valid_until < second) + 1;
  return mandates.slice(Math.max(0, expired - RECENTLY_EXPIRED));
}

const MAX_CACHED_MANDATES = 100_000;
const MAX_CACHED_CHARACTERS = 2 ** 25;

/** Callers' mandates, remembered for as long as no process has added or revoked one. */
export class Holdings {
  readonly #byCaller = new LRUCache<string, Holding>({
    maxSize: MAX_CACHED_MANDATES,
    sizeCalculation: ({ mandates }) => mandates.length + 1,
  });
  /** Outlives a change of version, so that one new mandate doesn't have all the others parsed again. */
  readonly #byBody = new LRUCache<string, StoredMandate>({
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: (_mandate, body) => body.length,
    memoMethod: (body) => mandateOfRow({ body }),
  });
  #version = '';

  /** `version` must have been read in the same write transaction. */
  async of(db: Db, version: string, callers: Iterable<string>): Promise<Map<string, Holding>> {
    if (version !== this.#version) this.#byCaller.clear();
    this.#version = version;

    const holdings = new Map<string, Holding>();
    const missing = new Map<string, Holding>();
    for (const caller of new Set(callers)) {
      const cached = this.#byCaller.get(caller);
      const holding = cached ?? { mandates: [], hasRevoked: false };
      holdings.set(caller, holding);
      if (!cached) missing.set(callerKey(caller), holding);
    }
    if (missing.size === 0) return holdings;

    for (const keys of inChunks([...missing.keys()])) {
      const rows = await db
        .selectFrom('ledger_mandates')
        .select(['caller', 'body', 'revoked_at'])
        .where('caller', 'in', keys)
        .execute();
      for (const row of rows) {
        const holding = missing.get(row.caller) as Holding;
        if (row.revoked_at === null) holding.mandates.push(this.#byBody.memo(row.body));
        else holding.hasRevoked = true;
      }
    }
    for (const [caller, holding] of holdings) {
      if (this.#byCaller.has(caller)) continue;
      holding.mandates.sort((a, b) => a.valid_until - b.valid_until || (a.id < b.id ? -1 : 1));
      this.#byCaller.set(caller, holding);
    }
    return holdings;
  }
}
