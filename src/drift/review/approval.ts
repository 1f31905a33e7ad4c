import { digestOf } from '../descriptor.js';
import type { Approvals } from '../pin-set.js';
import { nameOf, SECTION_OF, type Approvable, type Subject } from './compare.js';

export interface Approval {
  readonly subject: Subject;
  readonly value: Approvable;
}

export interface Withdrawal {
  readonly subject: Subject;
  readonly name: string;
  /** One variant; without it, all of that name. */
  readonly digest?: string;
}

export function pinnedOf(pins: Approvals, subject: Subject): readonly Approvable[] {
  return pins[SECTION_OF[subject]] ?? [];
}

/**
 * The given values become the approved variants of their names; with `keepOld` they join the earlier ones.
 * The newest variant comes first, which makes it the one that is restored when several are equally near.
 */
export function approve(
  pins: Approvals,
  approvals: readonly Approval[],
  { keepOld = false } = {},
): Approvals {
  return rewrite(pins, approvals, (pinned, chosen) => {
    const added = new Map(chosen.map(({ value }) => [digestOf(value), value]));
    const names = new Set(chosen.map(({ value }) => nameOf(value)));
    const stays = (old: Approvable) => !names.has(nameOf(old)) || (keepOld && !added.has(digestOf(old)));
    return [...added.values(), ...pinned.filter(stays)];
  });
}

/** Withdrawing what isn't approved changes nothing. */
export function withdraw(pins: Approvals, withdrawals: readonly Withdrawal[]): Approvals {
  return rewrite(pins, withdrawals, (pinned, chosen) => {
    const names = new Set(chosen.filter(({ digest }) => digest === undefined).map(({ name }) => name));
    const variants = new Map(chosen.map(({ name, digest }) => [digest, name]));
    return pinned.filter((old) => !names.has(nameOf(old)) && variants.get(digestOf(old)) !== nameOf(old));
  });
}

function rewrite<Item extends { subject: Subject }>(
  pins: Approvals,
  items: readonly Item[],
  change: (pinned: readonly Approvable[], items: Item[]) => Approvable[],
): Approvals {
  let next = pins;
  for (const subject of new Set(items.map((item) => item.subject))) {
    const chosen = items.filter((item) => item.subject === subject);
    const changed = change(pinnedOf(pins, subject), chosen);
    // A kind that the source doesn't pin must not turn into one where nothing is approved.
    if (changed.length > 0 || pins[SECTION_OF[subject]]) next = { ...next, [SECTION_OF[subject]]: changed };
  }
  return next;
}
