import { nextAllowedAt } from '../frequency.js';
import { describeBreach, firstBreach, RULES, type Includes } from '../rules.js';
import type { StoredMandate } from './stored-mandate.js';

/** In the order in which they are tried. */
const INLINE_RULES = ['mandate', 'action', ...RULES, 'budget', 'count'] as const;

/** `batch`: another part of the request was denied. `store`: the decision could not be written. */
export type InlineRule = (typeof INLINE_RULES)[number] | 'batch' | 'store';

export interface Refusal {
  readonly rule: InlineRule;
  readonly message: string;
}

export const rankOf = (rule: InlineRule) => (INLINE_RULES as readonly string[]).indexOf(rule);

/** An action, before driftgate's clock gives it a time. */
export interface Payment {
  /** Absent for a call that is only counted. */
  readonly money?: { readonly amount: bigint; readonly currency: string } | undefined;
  readonly payee_id: string;
  readonly audience: string;
  readonly intent: string;
  /** The last Unix second at which a signed payment can be settled. */
  readonly until?: number;
  /** Charged once for its key, however often it is presented. The digest tells whether it is the same one. */
  readonly once?: { readonly key: string; readonly digest: string };
}

/** What is held against a mandate, in total or within its period. */
export interface Usage {
  readonly spent: bigint;
  readonly count: number;
}

/** A stored mandate's lists are sorted, and may be long. */
const inSorted: Includes = (list, name) => {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle] as string) < name) low = middle + 1;
    else high = middle;
  }
  return list[low] === name;
};

const SHOWN_NAMES = 10;

/** The six rules. */
export function breachOfTerms(mandate: StoredMandate, payment: Payment, nowMs: number): Refusal | undefined {
  const { amount, currency } = payment.money ?? { amount: 0n, currency: mandate.currency };
  const { min_amount_minor: minimum = 0n } = mandate;
  if (payment.money && amount < minimum) {
    return { rule: 'amount', message: `amount ${amount} is below the minimum of ${minimum}` };
  }
  const { payee_id, audience, intent, until } = payment;
  const action = { payee_id, audience, intent, amount_minor: amount, currency, at: Math.floor(nowMs / 1000) };
  const breach = firstBreach(mandate, action, inSorted);
  if (until !== undefined && until > mandate.valid_until && (!breach || breach.rule === 'intent')) {
    const message = `the payment can be settled until ${until}, and the window ends at ${mandate.valid_until}`;
    return { rule: 'window', message };
  }
  if (!breach) return undefined;
  const { rule, limit, value } = breach;
  return Array.isArray(limit) && limit.length > SHOWN_NAMES
    ? { rule, message: `${rule} ${JSON.stringify(value)} is not one of the ${limit.length} allowed` }
    : { rule, message: describeBreach(breach) };
}

/**
 * How nearly a mandate was meant for a payment, whatever its size: first by its currency, without which amounts
 * don't compare, then by how far the payment gets through the other rules.
 */
export function relevance(mandate: StoredMandate, payment: Payment, nowMs: number): number {
  const { min_amount_minor: amount = 0n } = mandate;
  const currency = payment.money?.currency ?? mandate.currency;
  const breach = breachOfTerms(mandate, { ...payment, money: { amount, currency } }, nowMs);
  return (currency === mandate.currency ? INLINE_RULES.length : 0) + rankOf(breach?.rule ?? 'budget');
}

export function breachOfLimits(mandate: StoredMandate, usage: Usage, amount: bigint): Refusal | undefined {
  const { budget_minor: budget, max_count: maxCount, period_sec: period } = mandate;
  const span = period === undefined ? '' : ` per ${period} s`;
  if (budget !== undefined && usage.spent + amount > budget) {
    const message = `amount ${amount} is more than the ${budget - usage.spent} left of a budget of ${budget}${span}`;
    return { rule: 'budget', message };
  }
  if (maxCount !== undefined && usage.count >= maxCount) {
    return { rule: 'count', message: `the limit of ${maxCount} calls${span} is used up` };
  }
  return undefined;
}

export function breachOfFrequency(
  { frequency }: StoredMandate,
  lastChargeMs: number | undefined,
  nowMs: number,
): Refusal | undefined {
  if (frequency === undefined || lastChargeMs === undefined) return undefined;
  const next = nextAllowedAt(lastChargeMs, frequency);
  if (nowMs >= next) return undefined;
  const message = `payments are ${frequency}, and the next is allowed at ${new Date(next).toISOString()}`;
  return { rule: 'count', message };
}
