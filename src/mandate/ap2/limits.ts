import { FREQUENCIES, type Frequency } from '../frequency.js';
import { quoted, Refusal } from './refusal.js';

/** What one constraint, or several together, allow. What is absent is not limited. */
export interface Limits {
  readonly currency?: string | undefined;
  /** Amounts are in minor units. */
  readonly min?: bigint | undefined;
  readonly max?: bigint | undefined;
  readonly budget?: bigint | undefined;
  readonly payees?: readonly string[] | undefined;
  /** When the payment may execute, in Unix seconds with their fractions. */
  readonly from?: number | undefined;
  readonly until?: number | undefined;
  readonly count?: number | undefined;
  readonly frequency?: Frequency | undefined;
}

function both<T>(a: T | undefined, b: T | undefined, narrower: (a: T, b: T) => T): T | undefined {
  return a === undefined || b === undefined ? (a ?? b) : narrower(a, b);
}

const lower = <T extends number | bigint>(a: T, b: T): T => (a < b ? a : b);
const higher = <T extends number | bigint>(a: T, b: T): T => (a > b ? a : b);
const rarer = (a: Frequency, b: Frequency) => (FREQUENCIES.indexOf(a) > FREQUENCIES.indexOf(b) ? a : b);

function common(a: readonly string[], b: readonly string[]): string[] {
  const listed = new Set(a);
  return b.filter((name) => listed.has(name));
}

function isoTime(seconds: number): string {
  return new Date(seconds * 1000).toISOString().replace('.000', '');
}

/** What both allow. Refuses when that is no payment at all; `source` names the second in the message. */
export function narrow(held: Limits, added: Limits, source: string): Limits {
  if (held.currency && added.currency && held.currency !== added.currency) {
    throw new Refusal('currency', `${source}: ${added.currency} is not the currency ${held.currency}`);
  }
  const limits = {
    currency: held.currency ?? added.currency,
    min: both(held.min, added.min, higher),
    max: both(held.max, added.max, lower),
    budget: both(held.budget, added.budget, lower),
    payees: both(held.payees, added.payees, common),
    from: both(held.from, added.from, higher),
    until: both(held.until, added.until, lower),
    count: both(held.count, added.count, lower),
    frequency: both(held.frequency, added.frequency, rarer),
  };
  const { min = 0n, max, budget, payees, from, until } = limits;
  if (max !== undefined && min > max) {
    const cause =
      min === added.min ? `${min} is above the cap of ${max}` : `${max} is below the minimum of ${min}`;
    throw new Refusal('amount', `${source}: ${cause}, in minor units`);
  }
  if (payees?.length === 0) {
    const cause = added.payees?.length
      ? `${quoted(added.payees)} is not among the payees ${quoted(held.payees)}`
      : 'no payee with an id is disclosed';
    throw new Refusal('payee', `${source}: ${cause}`);
  }
  if (from !== undefined && until !== undefined && from > until) {
    const cause =
      from === added.from
        ? `${isoTime(from)} is after the window ends, at ${isoTime(until)}`
        : `${isoTime(until)} is before the window begins, at ${isoTime(from)}`;
    throw new Refusal('window', `${source}: ${cause}`);
  }
  if (budget !== undefined && min > budget) {
    throw new Refusal('budget', `${source}: ${min} is above the budget of ${budget}, in minor units`);
  }
  return limits;
}
