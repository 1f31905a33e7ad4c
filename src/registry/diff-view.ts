import type { Json } from '../base/json.js';
import { printableLine } from '../base/printable.js';
import { compare, nameKeyOf } from '../drift/review/compare.js';
import type { HintContext } from '../drift/review/hints.js';
import { review, riskiestFirst, type Review } from '../drift/review/review.js';
import { approvalsOf, type Entry, type Snapshot } from './data/snapshot.js';

/** Reviews an entry against the approved variants of its name. */
export function reviewEntry(base: Snapshot, entry: Entry, context?: HintContext): Review {
  const [comparison] = compare(approvalsOf(base.variants(entry)), { ...approvalsOf([entry]), partial: true });
  if (!comparison) throw new Error('a listed entry has a comparison');
  return review(comparison, context);
}

/** Values go to the console as text, so that no key of a server's choosing does. */
export function asText(value: Json | undefined): string | undefined {
  return value === undefined ? undefined : JSON.stringify(value, null, 2);
}

export function summaryOf({ subject, name, digest, status, changes, impact, risk, hints }: Review) {
  return {
    subject,
    name: printableLine(name),
    digest,
    status,
    changes,
    impact,
    risk,
    hintCount: hints.length,
  };
}

export function diffOf(reviewed: Review) {
  return {
    ...summaryOf(reviewed),
    hints: reviewed.hints,
    details: reviewed.details.map(({ pointer, before, after, words, ...detail }) => ({
      ...detail,
      pointer: printableLine(pointer),
      ...(words ? { words } : { before: asText(before), after: asText(after) }),
    })),
  };
}

/** What going from one set of approvals to another changes. A variant that another replaces shows in that one's diff. */
export function changesBetween(base: Snapshot, next: readonly Entry[], context?: HintContext) {
  const { added, removed } = base.difference(next);
  const replaced = new Set(added.map(nameKeyOf));
  const gone = removed
    .filter((entry) => !replaced.has(nameKeyOf(entry)))
    .map(({ subject, name, digest }) => review({ subject, name, digest, status: 'removed', changes: [] }));
  return [...added.map((entry) => reviewEntry(base, entry, context)), ...gone]
    .sort(riskiestFirst)
    .map(diffOf);
}
