import type { Comparison } from './compare.js';
import { describeChanges } from './describe-changes.js';
import { RISK, type FieldChange, type Risk } from './field-change.js';
import { hintsFor, type Hint, type HintContext } from './hints.js';

/** A comparison with all that a reviewer needs to decide on it. */
export interface Review extends Comparison {
  readonly details: readonly FieldChange[];
  readonly hints: readonly Hint[];
  readonly impact: 'cosmetic' | 'structural';
  readonly risk: Risk;
}

export function review(comparison: Comparison, context: HintContext = {}): Review {
  const { subject, status, approved, live } = comparison;
  const isNew = live !== undefined && status !== 'approved';
  const details = isNew ? describeChanges(subject, approved, live) : [];
  const hints = isNew ? hintsFor(subject, approved, live, context) : [];
  let risk = details[0]?.risk ?? RISK.none;
  if (status === 'removed') risk = RISK.low;
  if (status === 'unpinned' || hints.length > 0) risk = RISK.high;
  return { ...comparison, details, hints, risk, impact: risk === RISK.none ? 'cosmetic' : 'structural' };
}

/** For sorting: hinted ones first, then by risk. A change to what was trusted comes before something new. */
export function riskiestFirst(a: Review, b: Review): number {
  const rank = ({ hints, risk, status }: Review) =>
    Number(hints.length > 0) * 100 + risk * 10 + Number(status === 'drifted') - Number(status === 'approved');
  return rank(b) - rank(a) || (a.name < b.name ? -1 : Number(a.name > b.name));
}
