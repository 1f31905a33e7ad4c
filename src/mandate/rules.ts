/** In the order in which they are tried. The first that fires names the refusal. */
export const RULES = ['amount', 'payee', 'audience', 'currency', 'window', 'intent'] as const;
export type Rule = (typeof RULES)[number];

/** A whole count of a currency's smallest unit. Numbers and bigints compare exactly with each other. */
export type Amount = number | bigint;

/** What the rules read of a mandate, whether it was passed in, stored or signed. */
export interface Terms<A extends Amount = Amount> {
  /** One payee, or a list. With none, and without `any_payee`, nobody may be paid. */
  readonly payee_id?: string | readonly string[] | undefined;
  readonly any_payee?: boolean | undefined;
  readonly audience: string;
  readonly max_amount_minor: A;
  readonly currency: string;
  /** Unix seconds; both ends are inside the window. */
  readonly valid_from: number;
  readonly valid_until: number;
  /** Empty means any intent. */
  readonly allowed_intents: readonly string[];
}

export interface Action<A extends Amount = number> {
  readonly intent: string;
  readonly payee_id: string;
  readonly audience: string;
  readonly amount_minor: A;
  readonly currency: string;
  /** Unix seconds. */
  readonly at: number;
}

/** The rule that fired, what the mandate allows, and what the action asked for. */
export interface Breach<A extends Amount = Amount> {
  readonly rule: Rule;
  readonly limit: A | string | readonly string[] | { valid_from: number; valid_until: number };
  readonly value: A | string | number;
}

/** Whether a name is on a list. A caller with long lists and many actions brings a faster one. */
export type Includes = (list: readonly string[], name: string) => boolean;

const scan: Includes = (list, name) => list.includes(name);

/**
 * The first rule that the action breaks, or undefined when all six hold. Each test asks whether its
 * rule holds, so a value that compares with nothing, such as NaN, is denied.
 */
export function firstBreach<A extends Amount>(
  terms: Terms<A>,
  action: Action<A>,
  includes = scan,
): Breach<A> | undefined {
  const { payee_id: payees = [], allowed_intents: intents, valid_from, valid_until } = terms;

  if (!(action.amount_minor >= 0 && action.amount_minor <= terms.max_amount_minor)) {
    return { rule: 'amount', limit: terms.max_amount_minor, value: action.amount_minor };
  }
  const named = typeof payees === 'string' ? payees === action.payee_id : includes(payees, action.payee_id);
  if (!(named || terms.any_payee === true)) {
    return { rule: 'payee', limit: payees, value: action.payee_id };
  }
  if (action.audience !== terms.audience) {
    return { rule: 'audience', limit: terms.audience, value: action.audience };
  }
  if (action.currency !== terms.currency) {
    return { rule: 'currency', limit: terms.currency, value: action.currency };
  }
  if (!(action.at >= valid_from && action.at <= valid_until)) {
    return { rule: 'window', limit: { valid_from, valid_until }, value: action.at };
  }
  if (!(intents.length === 0 || includes(intents, action.intent))) {
    return { rule: 'intent', limit: intents, value: action.intent };
  }
  return undefined;
}

const show = (value: Amount | string): string =>
  typeof value === 'string' ? JSON.stringify(value) : String(value);

/** One sentence, such as `amount 7000 is outside the limit of 5000`. */
export function describeBreach({ rule, limit, value }: Breach): string {
  if (typeof limit === 'string') return `${rule} ${show(value)} is not ${show(limit)}`;
  if (typeof limit !== 'object') return `${rule} ${show(value)} is outside the limit of ${show(limit)}`;
  if ('valid_from' in limit) {
    return `time ${show(value)} is outside the window from ${limit.valid_from} to ${limit.valid_until}`;
  }
  return `${rule} ${show(value)} is not one of ${JSON.stringify(limit)}`;
}
