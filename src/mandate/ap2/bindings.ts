import type { Hop } from './hops.js';
import { quoted, Refusal } from './refusal.js';

/** Values that a chain only claims, and that its verifier has to know. */
export interface Expected {
  readonly audience?: string | undefined;
  readonly nonce?: string | undefined;
  /** The hash of the open checkout mandate. */
  readonly checkout?: string | undefined;
}

export type Binding = keyof Expected;

/** Checks those that are given. Returns those that the chain carries and that were not given. */
export function checkBindings(last: Hop, checkouts: readonly string[], expected: Expected): Binding[] {
  const { name, claims } = last.token;
  const unchecked: Binding[] = [];

  for (const [binding, carried] of [
    ['audience', claims.aud],
    ['nonce', claims.nonce],
  ] as const) {
    const wanted = expected[binding];
    if (wanted === undefined) {
      if (carried !== undefined) unchecked.push(binding);
    } else if (carried === undefined) {
      // Cutting off the last hop must not get a chain past this check. Nothing can follow a closed root.
      if (last.kind === 'closed' && last.isRoot) continue;
      throw new Refusal(binding, `${name}, the last, names no ${binding}, and ${quoted(wanted)} is expected`);
    } else if (!(binding === 'audience' ? [carried].flat().includes(wanted) : carried === wanted)) {
      throw new Refusal(binding, `${name} has the ${binding} ${quoted(carried)}, not ${quoted(wanted)}`);
    }
  }

  const other = checkouts.find((checkout) => checkout !== expected.checkout);
  if (other === undefined) return unchecked;
  if (expected.checkout === undefined) return [...unchecked, 'checkout'];
  throw new Refusal('checkout', `it is for the checkout ${quoted(other)}, not ${quoted(expected.checkout)}`);
}
