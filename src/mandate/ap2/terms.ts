import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/error.js';
import type { JsonObject } from '../../base/json.js';
import { FREQUENCIES } from '../frequency.js';
import { toMinor } from '../inline/money.js';
import type { Hop } from './hops.js';
import { narrow, type Limits } from './limits.js';
import { demand, quoted, Refusal } from './refusal.js';
import * as schemas from './schemas.js';

/** What the hops of a chain allow together. */
export interface Terms {
  readonly limits: Limits;
  /** Whether every open hop allows more than one payment. */
  readonly recurs: boolean;
  /** Hashes of the open checkout mandates that the payment must belong to. */
  readonly checkouts: readonly string[];
  /** Conditions that hold for the chain, and that a tool call gives us nothing to check against. */
  readonly unenforceable: readonly string[];
}

/** The payment with which a chain ends. */
interface Closing {
  readonly hop: Hop;
  readonly payment: schemas.ClosedMandate;
}

/** Claims of an open mandate that are about the mandate. Any other presets that value of the payment. */
const OWN_CLAIMS = new Set('vct cnf constraints iat nbf exp iss sub jti status risk_data'.split(' '));
const ENFORCED_PRESETS = new Set(['payee', 'payment_amount', 'execution_date']);

/** Refuses a chain whose hops contradict each other, or whose payment breaks a constraint of any hop. */
export function termsOf(hops: readonly Hop[], now: number): Terms {
  const last = hops.at(-1);
  const closing =
    last?.kind === 'closed'
      ? { hop: last, payment: demand(schemas.closedMandate, last.content, 'format', last.token.name) }
      : undefined;

  let limits: Limits = {};
  const checkouts: string[] = [];
  const unenforceable = hops
    .filter(({ token, content }) => 'status' in token.claims || 'status' in content)
    .map(({ token }) => `${token.name}: status, a revocation list`);

  const openHops = hops.filter(({ kind }) => kind === 'open');
  let recurs = openHops.length > 0;
  for (const { token, content } of openHops) {
    const open = demand(schemas.openMandate, content, 'format', token.name);
    const types = new Set(open.constraints.map(({ type }) => type));
    for (const signed of content.constraints as JsonObject[]) {
      const source = `${token.name}, ${quoted(signed.type)}`;
      const constraint = demand(schemas.constraint, signed, 'constraint', source);
      limits = narrow(limits, limitsOf(constraint, source), source);
      if (constraint.type === 'payment.reference') checkouts.push(constraint.conditional_transaction_id);
      if (
        constraint.type === 'payment.allowed_payment_instruments' ||
        constraint.type === 'payment.allowed_pisps'
      ) {
        if (closing) checkRoute(constraint, closing.payment, source);
        unenforceable.push(`${token.name}: ${constraint.type}`);
      }
    }
    if (!types.has('payment.agent_recurrence')) recurs = false;
    else if (!types.has('payment.amount_range') || !types.has('payment.budget')) {
      const cause = 'payment.agent_recurrence needs payment.amount_range and payment.budget beside it';
      throw new Refusal('constraint', `${token.name}: ${cause}`);
    }

    limits = narrow(
      limits,
      { ...limitsOfValues(open), ...dayOf(open.execution_date) },
      `${token.name}, preset`,
    );
    for (const claim of Object.keys(content).filter((key) => !OWN_CLAIMS.has(key))) {
      if (closing) checkPreset(claim, content, closing, token.name);
      if (!ENFORCED_PRESETS.has(claim)) unenforceable.push(`${token.name}: the preset ${quoted(claim)}`);
    }
  }

  if (closing) {
    const paid = close(limits, closing, now);
    // A recurring mandate is closed anew for each payment, so one closing doesn't use it up.
    if (!recurs) limits = paid;
  } else {
    narrow(limits, { from: now }, 'at this time');
  }
  if (!recurs) limits = { ...limits, count: 1, frequency: undefined };
  return { limits, recurs, checkouts, unenforceable };
}

function limitsOf(constraint: schemas.Constraint, source: string): Limits {
  switch (constraint.type) {
    case 'payment.amount_range':
      return { currency: constraint.currency, min: constraint.min, max: constraint.max };
    case 'payment.allowed_payees':
      return { payees: constraint.allowed.flatMap(({ id }) => id ?? []) };
    case 'payment.budget':
      try {
        return {
          currency: constraint.currency,
          budget: toMinor(String(constraint.max), constraint.currency),
        };
      } catch (caught) {
        throw new Refusal('constraint', `${source}: max ${messageOf(caught)}`);
      }
    case 'payment.agent_recurrence':
      return {
        count: constraint.max_occurrences,
        frequency: FREQUENCIES.find((frequency) => frequency === constraint.frequency.toLowerCase()),
      };
    case 'payment.execution_date':
      return { from: constraint.not_before?.from, until: constraint.not_after?.until };
    case 'payment.reference':
    case 'payment.allowed_payment_instruments':
    case 'payment.allowed_pisps':
      return {};
  }
}

function limitsOfValues(values: Partial<Pick<schemas.ClosedMandate, 'payee' | 'payment_amount'>>): Limits {
  const { amount, currency } = values.payment_amount ?? {};
  return { currency, min: amount, max: amount, payees: values.payee && [values.payee.id] };
}

/** No call arrives at the very instant that was signed, so a date is good for 24 hours. */
function dayOf(date: { from: number } | undefined): Limits {
  return date ? { from: date.from, until: date.from + schemas.DAY_SEC - 1 } : {};
}

/** Checks the payment against the limits, and returns those of that one payment. */
function close(limits: Limits, { hop, payment }: Closing, now: number): Limits {
  const source = `${hop.token.name}, the payment`;
  const paid = narrow(limits, limitsOfValues(payment), source);
  const date = payment.execution_date;
  narrow(paid, date ?? { from: now, until: now }, source);
  if (date) return narrow(paid, dayOf(date), source);

  // With no date it is to be made at once, which must not come to mean at any time.
  const issued = hop.content.iat ?? hop.token.claims.iat;
  const until = typeof issued === 'number' ? issued + schemas.DAY_SEC - 1 : Infinity;
  return { ...paid, until: Math.min(paid.until ?? Infinity, until) };
}

function checkRoute(
  constraint: Extract<
    schemas.Constraint,
    { type: 'payment.allowed_payment_instruments' | 'payment.allowed_pisps' }
  >,
  payment: schemas.ClosedMandate,
  source: string,
): void {
  const used = constraint.type === 'payment.allowed_pisps' ? payment.pisp : payment.payment_instrument;
  if (!constraint.allowed.some((allowed) => isDeepStrictEqual(allowed, used))) {
    throw new Refusal('instrument', `${source}: ${quoted(used)} is not listed`);
  }
}

function checkPreset(claim: string, open: JsonObject, { hop }: Closing, name: string): void {
  // A payee is known by its id, which the limits hold.
  if (claim === 'payee' || isDeepStrictEqual(open[claim], hop.content[claim])) return;
  throw new Refusal('preset', `${hop.token.name} changes ${quoted(claim)}, which ${name} had set`);
}
