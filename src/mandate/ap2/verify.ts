import { calculateJwkThumbprint, type JWK } from 'jose';
import type { JsonObject } from '../../base/json.js';
import { amountToJson } from '../inline/money.js';
import { checkBindings, type Binding, type Expected } from './bindings.js';
import { verifyHops, type Hop } from './hops.js';
import { Refusal, type ChainRule } from './refusal.js';
import { termsOf, type Terms } from './terms.js';

export interface VerifyOptions extends Expected {
  readonly trust: readonly JWK[];
  /** Unix seconds. */
  readonly now: number;
}

export interface ValidChain {
  readonly valid: true;
  /** The trusted key that signed the root. */
  readonly issuer: { readonly kid: string | undefined; readonly thumbprint: string };
  /** Each hop's content, as signed and disclosed. */
  readonly hops: readonly JsonObject[];
  /** What only the operator can confirm. */
  readonly unchecked: readonly (Binding | 'decoys')[];
  /** Why no stored mandate can stand for this chain. When there is a reason, there is no `mandate`. */
  readonly unenforceable: readonly string[];
  /** A stored mandate, but for its caller and intents, and its audience if the chain names none. */
  readonly mandate: JsonObject | null;
}

export interface InvalidChain {
  readonly valid: false;
  readonly rule: ChainRule;
  readonly reason: string;
}

/** 9999-12-31T23:59:59Z. */
const END_OF_TIME = 253_402_300_799;

/** Whether every signature and constraint of an AP2 payment mandate chain holds, and what it grants. */
export async function verifyChain(chain: string, options: VerifyOptions): Promise<ValidChain | InvalidChain> {
  try {
    return await judge(await verifyHops(chain, options.trust, options.now), options);
  } catch (caught) {
    if (caught instanceof Refusal) return { valid: false, rule: caught.rule, reason: caught.message };
    throw caught;
  }
}

async function judge(hops: readonly Hop[], options: VerifyOptions): Promise<ValidChain> {
  const [root, last] = [hops[0], hops.at(-1)];
  // Later hops are the agent's own, and it can make any number of them.
  const authority = hops.find(({ kind }) => kind !== 'credential');
  if (!root || !last || !authority) throw new Refusal('format', 'it holds no payment mandate');

  const terms = termsOf(hops, options.now);
  const unchecked = checkBindings(last, terms.checkouts, options);
  const window = windowOf(hops, terms);
  const unenforceable = [...terms.unenforceable];
  if ((terms.limits.max ?? terms.limits.budget) === undefined) unenforceable.push('no hop limits the amount');
  if (window.valid_until < Math.max(window.valid_from, options.now)) {
    unenforceable.push('no time is left at which the payment is due and every hop is valid');
  }

  const { aud } = last.token.claims;
  const audience = options.audience ?? (typeof aud === 'string' ? aud : undefined);
  const { key } = root.token;
  return {
    valid: true,
    issuer: { kid: key.kid, thumbprint: await calculateJwkThumbprint(key) },
    hops: hops.map(({ content }) => content),
    unchecked: hops.some(({ hasDecoys }) => hasDecoys) ? [...unchecked, 'decoys'] : unchecked,
    unenforceable,
    mandate:
      unenforceable.length > 0
        ? null
        : present({ id: `ap2:${authority.token.payloadDigest}`, audience, ...fieldsOf(terms), ...window }),
  };
}

function windowOf(hops: readonly Hop[], { limits, recurs }: Terms) {
  const lifetimes = hops.filter(({ kind }) => !(recurs && kind === 'closed')).map(({ lifetime }) => lifetime);
  return {
    valid_from: Math.ceil(Math.max(limits.from ?? 0, ...lifetimes.map(({ from }) => from))),
    valid_until: Math.floor(
      Math.min(END_OF_TIME, limits.until ?? Infinity, ...lifetimes.map(({ until }) => until)),
    ),
  };
}

function fieldsOf({ limits: { payees, currency, min, max, budget, count, frequency } }: Terms) {
  const json = (amount: bigint | undefined) => (amount === undefined ? undefined : amountToJson(amount));
  return {
    ...(payees ? { payee_id: [...new Set(payees)].sort() } : { any_payee: true }),
    currency,
    min_amount_minor: json(min),
    max_amount_minor: json(max ?? budget),
    budget_minor: json(budget),
    max_count: count,
    frequency,
  };
}

function present(fields: Partial<JsonObject>): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as JsonObject;
}
