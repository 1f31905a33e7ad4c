import { sha256 } from '../../base/sha256.js';
import type { Policy } from '../../config/policy.js';
import { PinSet, type Approvals, type Marked } from '../../drift/pin-set.js';
import { compare, nameOf, type Comparison, type Listing, type Status } from '../../drift/review/compare.js';
import { review, riskiestFirst, type Review } from '../../drift/review/review.js';
import { treatmentOf } from '../../drift/treatment.js';
import { readNeighbours, type Workspace } from './workspace.js';

const DEFAULT_RULES: Pick<Policy['enforce'], 'onDrift' | 'allowAddedTools' | 'allowRemovedTools'> = {
  onDrift: 'strip',
  allowAddedTools: false,
  allowRemovedTools: true,
};

export interface Item extends Review {
  /** Calls of this tool are checked against a mandate, by pointers into its arguments. */
  readonly mapped: boolean;
}

/** What `enforce` would make of the tool list, by name. */
export interface Forecast {
  readonly listed: number;
  readonly left: number;
  readonly restored: readonly string[];
  readonly stripped: readonly string[];
  /** Restored, but refused when called, since they are mapped to a mandate. */
  readonly uncallable: readonly string[];
  /** A pinned tool is missing, and `allowRemovedTools` is off. */
  readonly blocked: boolean;
}

export interface Report {
  /** The riskiest first. */
  readonly items: readonly Item[];
  readonly listing: Listing;
  /** Names all that the source offers, for `approve --expect`. */
  readonly sourceDigest: string;
  /** Absent unless the list is whole. */
  readonly forecast: Forecast | undefined;
}

export async function buildReport(
  pins: Approvals & Marked,
  listing: Listing,
  workspace: Workspace,
): Promise<Report> {
  const asset = workspace.service?.asset;
  const isMapped = (name: string) => asset?.mandates?.tools.has(name) ?? false;
  const context = {
    neighbours: await readNeighbours(workspace),
    ownTools: new Set([...pins.tools, ...(listing.tools ?? [])].map(nameOf)),
  };
  const items = compare(pins, listing)
    .map((entry) => ({ ...review(entry, context), mapped: entry.subject === 'tool' && isMapped(entry.name) }))
    .sort((a, b) => Number(movesMoney(b)) - Number(movesMoney(a)) || riskiestFirst(a, b));
  const offered = items
    .filter(({ live }) => live !== undefined)
    .map(({ subject, digest }) => subject + digest);
  return {
    items,
    listing,
    sourceDigest: sha256(offered.sort().join()),
    forecast: listing.partial
      ? undefined
      : forecast(pins, listing, asset?.enforce ?? DEFAULT_RULES, isMapped),
  };
}

function movesMoney({ mapped, impact }: Item): boolean {
  return mapped && impact === 'structural';
}

function forecast(
  pins: Approvals & Marked,
  { tools = [] }: Listing,
  rules: typeof DEFAULT_RULES,
  isMapped: (name: string) => boolean,
): Forecast {
  const catalog = new PinSet(pins).tools;
  const judged = tools
    .map((tool) => catalog.classify(tool))
    .map((verdict) => ({ ...verdict, treatment: treatmentOf(verdict, rules) }));
  const names = (test: (entry: (typeof judged)[number]) => boolean) => [
    ...new Set(judged.filter(test).map(({ name }) => name)),
  ];
  const listed = new Set(tools.map(nameOf));
  const blocked = !rules.allowRemovedTools && catalog.missingFrom(listed).length > 0;
  return {
    listed: listed.size,
    left: blocked ? 0 : names(({ treatment }) => treatment !== 'strip').length,
    restored: names(({ treatment }) => treatment === 'restore'),
    stripped: names(({ treatment }) => treatment === 'strip'),
    uncallable: names(
      ({ name, status, treatment }) => status === 'drifted' && treatment === 'restore' && isMapped(name),
    ),
    blocked,
  };
}

/** What `approve --only` must name to cover an entry. */
export function classesOf({ subject, status, changes }: Comparison): readonly string[] {
  if (subject === 'instructions' || status === 'removed') return [];
  return status === 'unpinned' ? [`unpinned_${subject}`] : changes;
}

export function countStatuses(items: readonly Comparison[]): Record<Status, number> {
  const counts = { approved: 0, equivalent: 0, drifted: 0, unpinned: 0, removed: 0 };
  for (const { status } of items) counts[status]++;
  return counts;
}

/** Entries with the same classes, the largest group first. */
export function groupByClasses(
  items: readonly Comparison[],
): { classes: readonly string[]; count: number }[] {
  const groups = new Map<string, { classes: readonly string[]; count: number }>();
  for (const classes of items.map(classesOf).filter(({ length }) => length > 0)) {
    groups.getOrInsert(classes.join(), { classes, count: 0 }).count++;
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}
