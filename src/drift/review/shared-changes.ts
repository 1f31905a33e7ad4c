import { RISK, type FieldChange } from './field-change.js';
import type { Review } from './review.js';

const MIN_SHARERS = 3;
/** A new tool keeps its own arguments and claims, unless they are this long: then they are boilerplate. */
const BOILERPLATE_CHARACTERS = 500;

/** The changes that exactly these reviews have in common. */
export interface SharedChanges<Entry> {
  readonly entries: readonly Entry[];
  /** The riskiest first. */
  readonly details: readonly FieldChange[];
}

export interface Factored<Entry> {
  readonly shared: readonly SharedChanges<Entry>[];
  /** What is left of each review. */
  readonly own: ReadonlyMap<Entry, readonly FieldChange[]>;
}

/** An upgrade makes the same change to many tools. Told once, it leaves the particular changes in sight. */
export function factorChanges<Entry extends Review>(entries: readonly Entry[]): Factored<Entry> {
  const sharers = new Map<string, { detail: FieldChange; places: Map<number, FieldChange> }>();
  for (const [index, entry] of entries.entries()) {
    for (const original of entry.details) {
      const detail = withoutEcho(original, entry.name);
      const key = JSON.stringify([
        entry.subject,
        detail.pointer,
        detail.summary,
        detail.before,
        detail.after,
      ]);
      const isMinor = detail.risk <= RISK.low || key.length > BOILERPLATE_CHARACTERS;
      if (entry.status === 'unpinned' && !isMinor) continue;
      sharers.getOrInsert(key, { detail, places: new Map() }).places.set(index, original);
    }
  }

  const groups = new Map<string, { entries: Entry[]; details: FieldChange[] }>();
  const told = new Set<FieldChange>();
  for (const { detail, places } of [...sharers.values()].sort((a, b) => b.detail.risk - a.detail.risk)) {
    if (places.size < MIN_SHARERS) continue;
    const indexes = [...places.keys()];
    const group = groups.get(indexes.join()) ?? {
      entries: indexes.flatMap((index) => entries[index] ?? []),
      details: [],
    };
    group.details.push(detail);
    groups.set(indexes.join(), group);
    for (const original of places.values()) told.add(original);
  }
  return {
    shared: [...groups.values()],
    own: new Map(entries.map((entry) => [entry, entry.details.filter((detail) => !told.has(detail))])),
  };
}

/** A title such as "Get User" on `get_user` differs from tool to tool, and says nothing that the name doesn't. */
function withoutEcho(detail: FieldChange, name: string): FieldChange {
  const { pointer, summary, impact, risk, before, after } = detail;
  if (before !== undefined || risk > RISK.low || typeof after !== 'string') return detail;
  const letters = (text: string) => text.toLowerCase().replace(/[ _.-]/g, '');
  const isEcho =
    /^[\w .-]+$/.test(after) && after.length <= 2 * name.length && letters(name).includes(letters(after));
  return isEcho ? { pointer, impact, risk, summary: `${summary}, in the words of the name` } : detail;
}
