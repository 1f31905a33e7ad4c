import { DriftgateError } from '../../base/error.js';
import { digestOf } from '../descriptor.js';
import type { Approvals } from '../pin-set.js';
import { approve, pinnedOf, withdraw } from './approval.js';
import { isDrift, nameKeyOf, nameOf, SUBJECTS, type Comparison } from './compare.js';

export interface Reviewed {
  /** As they were when the comparisons were made. */
  readonly pins: Approvals;
  readonly comparisons: readonly Comparison[];
  /** Choosing a removal drops its pin. */
  readonly chosen: ReadonlySet<Comparison>;
}

/**
 * Applies a review to the pins as they are now. What others did to other names meanwhile is kept. Replacing what
 * they did to the same name would lose it, so that is a conflict.
 */
export function applyReviewed(current: Approvals, reviewed: Reviewed, { keepOld = false } = {}): Approvals {
  const [then, now] = [digestsByName(reviewed.pins), digestsByName(current)];
  const todo = [...reviewed.chosen].filter((entry) => {
    const [before = [], after = []] = [then.get(nameKeyOf(entry)), now.get(nameKeyOf(entry))];
    if (before.join() === after.join()) return true;
    if (entry.live === undefined ? after.length === 0 : after.includes(entry.digest)) return false;
    if (keepOld && entry.live !== undefined) return true;
    throw new DriftgateError(
      'conflict',
      `someone changed the pins of "${entry.name}" during this review. Nothing was approved: review it again`,
    );
  });

  // A variant that the server still shows to some client is not an old one.
  const names = new Set(keepOld ? [] : todo.map(nameKeyOf));
  const inUse = reviewed.comparisons.filter(
    (entry) => names.has(nameKeyOf(entry)) && !isDrift(entry) && !reviewed.chosen.has(entry),
  );
  const approvals = [
    ...todo.flatMap(({ subject, live }) => (live === undefined ? [] : [{ subject, value: live }])),
    ...inUse.flatMap(({ subject, approved }) =>
      approved === undefined ? [] : [{ subject, value: approved }],
    ),
  ];
  const removals = todo
    .filter(({ live }) => live === undefined)
    .map(({ subject, name }) => ({ subject, name }));
  return withdraw(approve(current, approvals, { keepOld }), removals);
}

function digestsByName(pins: Approvals): Map<string, string[]> {
  const digests = new Map<string, string[]>();
  for (const subject of SUBJECTS) {
    for (const value of pinnedOf(pins, subject)) {
      const key = nameKeyOf({ subject, name: nameOf(value) });
      digests.getOrInsert(key, []).push(digestOf(value));
    }
  }
  return digests;
}
