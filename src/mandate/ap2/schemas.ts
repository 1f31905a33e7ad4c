import { z } from 'zod';
import { currencyCode, mustBe, nonEmptyText, OBJECT, wholeNumber } from '../fields.js';
import { FREQUENCIES } from '../frequency.js';

export const DAY_SEC = 86_400;

const DATE = mustBe('an ISO 8601 date, or a time with seconds and a UTC offset');
const LIST = mustBe('a list');

/** The instants that it stands for, in Unix seconds: one, or a whole UTC day. */
const date = z
  .union([z.iso.datetime({ offset: true, ...DATE }), z.iso.date(DATE)], DATE)
  .transform((text) => {
    const from = Date.parse(text) / 1000;
    return { from, until: text.includes('T') ? from : from + DAY_SEC - 0.001 };
  });

const minorUnits = wholeNumber.transform(BigInt);
const amount = z.object({ amount: minorUnits, currency: currencyCode }, OBJECT);
const payee = z.object({ id: nonEmptyText }, OBJECT);
const instrument = z.object({ id: nonEmptyText, type: nonEmptyText }, OBJECT);
const pisp = z.object(
  { legal_name: nonEmptyText, brand_name: nonEmptyText, domain_name: nonEmptyText },
  OBJECT,
);

export const closedMandate = z.object({
  transaction_id: nonEmptyText,
  payee,
  payment_amount: amount,
  payment_instrument: instrument,
  pisp: pisp.optional(),
  execution_date: date.optional(),
  constraints: z.never('belong in an open mandate').optional(),
});

export type ClosedMandate = z.output<typeof closedMandate>;

export const openMandate = z.object({
  constraints: z.array(z.looseObject({ type: nonEmptyText }, OBJECT), LIST),
  payee: payee.optional(),
  payment_amount: amount.optional(),
  execution_date: date.optional(),
});

/** A member that we don't know could be a limit. */
function constraintOf<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape }, OBJECT);
}

// With more digits than this, the float that JSON gives may not be the decimal that was signed.
const MAX_BUDGET = 1e12;
const BUDGET = mustBe(`a number from 0 to ${MAX_BUDGET}`);
const AP2_FREQUENCIES = ['ON_DEMAND', ...FREQUENCIES.map((frequency) => frequency.toUpperCase())];

export const constraint = z.discriminatedUnion(
  'type',
  [
    constraintOf('payment.amount_range', {
      currency: currencyCode,
      max: minorUnits,
      min: minorUnits.optional(),
    }),
    constraintOf('payment.allowed_payees', { allowed: z.array(payee.partial(), LIST) }),
    constraintOf('payment.allowed_payment_instruments', { allowed: z.array(instrument, LIST) }),
    constraintOf('payment.allowed_pisps', { allowed: z.array(pisp, LIST) }),
    constraintOf('payment.budget', {
      currency: currencyCode,
      max: z.number(BUDGET).min(0, BUDGET).max(MAX_BUDGET, BUDGET),
    }),
    constraintOf('payment.agent_recurrence', {
      frequency: z.enum(AP2_FREQUENCIES, mustBe(`one of ${AP2_FREQUENCIES.join(', ')}`)),
      max_occurrences: wholeNumber.min(1, 'must be at least 1').optional(),
    }),
    constraintOf('payment.execution_date', { not_before: date.optional(), not_after: date.optional() }),
    constraintOf('payment.reference', { conditional_transaction_id: nonEmptyText }),
  ],
  'is unknown, so the constraint can never be shown to hold',
);

export type Constraint = z.output<typeof constraint>;
