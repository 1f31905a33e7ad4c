import { z } from 'zod';
import { canonicalJson } from '../../base/canonical.js';
import type { Json, JsonObject } from '../../base/json.js';
import { sha256 } from '../../base/sha256.js';
import { mandateFields, mustBe, nonEmptyText, validate, wholeNumber, windowInOrder } from '../fields.js';
import { FREQUENCIES } from '../frequency.js';
import { amountToJson, CURRENCY, normalName } from './money.js';

export const MANDATE_ID = /^[A-Za-z0-9][\w.:@-]{0,127}$/;
/** The longest caller, payee, audience or intent. */
export const MAX_NAME_LENGTH = 1024;
export const MAX_MANDATE_BYTES = 2 ** 20;
const MAX_PERIOD_SEC = 100 * 366 * 86_400;

/** As milliseconds, the years 2001 to 2128. As seconds, a mandate that never ends. */
const looksLikeMilliseconds = (time: number) => time >= 1e12 && time < 5e12;

const AMOUNT = mustBe('a whole number from 0; past 2^53-1, its digits in a string');
const ID = mustBe('up to 128 letters, digits and ._:@-, beginning with a letter or digit');
const UNIT = mustBe('three capital letters (ISO 4217), or a token as a CAIP-19 id');
const PERIOD = mustBe(`a whole number of seconds from 1 to ${MAX_PERIOD_SEC}`);

const name = nonEmptyText.max(MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`);
const flag = z.boolean(mustBe('true or false')).optional();
const amount = z
  .union([z.int(AMOUNT).min(0, AMOUNT), z.string(AMOUNT).regex(/^(0|[1-9]\d{0,77})$/, AMOUNT)], AMOUNT)
  .transform(BigInt);

const fields = {
  id: z.string(ID).regex(MANDATE_ID, ID).optional(),
  caller: name,
  payee_id: z.union([name, z.array(name)], mustBe('a string, or a list of strings')).optional(),
  any_payee: flag,
  audience: name,
  max_amount_minor: amount,
  min_amount_minor: amount.optional(),
  currency: z.string(UNIT).regex(CURRENCY, UNIT),
  valid_from: mandateFields.valid_from,
  valid_until: mandateFields.valid_until,
  allowed_intents: mandateFields.allowed_intents.default([]),
  any_intent: flag,
  budget_minor: amount.optional(),
  max_count: wholeNumber.optional(),
  period_sec: z.int(PERIOD).min(1, PERIOD).max(MAX_PERIOD_SEC, PERIOD).optional(),
  frequency: z.enum(FREQUENCIES, mustBe(`one of ${FREQUENCIES.join(', ')}`)).optional(),
};

const written = z.strictObject(fields, {
  error: (issue) =>
    issue.code === 'unrecognized_keys'
      ? `has the unknown field ${JSON.stringify(issue.keys[0])}; its fields are ${Object.keys(fields).join(', ')}`
      : mustBe('an object').error(issue),
});

const schema = written.check(windowInOrder).superRefine((mandate, context) => {
  const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
  for (const [list, any] of [
    ['payee_id', 'any_payee'],
    ['allowed_intents', 'any_intent'],
  ] as const) {
    const isListed = Boolean(mandate[list]?.length);
    if (isListed && mandate[any]) refuse(any, `contradicts ${list}: give one of them`);
    if (!isListed && !mandate[any]) refuse(list, `is missing or empty; to allow any, say "${any}": true`);
  }
  for (const key of ['valid_from', 'valid_until'] as const) {
    if (looksLikeMilliseconds(mandate[key])) refuse(key, 'looks like milliseconds; give Unix seconds');
  }
  const { period_sec, budget_minor, max_count, min_amount_minor = 0n } = mandate;
  if (period_sec !== undefined && budget_minor === undefined && max_count === undefined) {
    refuse('period_sec', 'limits nothing without budget_minor or max_count');
  }
  if (min_amount_minor > mandate.max_amount_minor) {
    refuse('min_amount_minor', 'must not be above max_amount_minor');
  }
});

export type StoredMandate = Readonly<z.output<typeof written> & { id: string }>;

const distinct = (names: readonly string[]) => [...new Set(names)].sort();

/** Reads a mandate into one normal form, so that another spelling of it has the same id and no second budget. */
export function parseStoredMandate(value: unknown): StoredMandate {
  const { id, ...given } = validate(schema, value, 'the mandate');
  const payees = distinct([given.payee_id ?? []].flat().map((payee) => normalName(payee, given.currency)));
  const terms = {
    ...given,
    currency: normalName(given.currency, given.currency),
    payee_id: payees.length > 1 ? payees : payees[0],
    allowed_intents: distinct(given.allowed_intents),
    min_amount_minor: given.min_amount_minor === 0n ? undefined : given.min_amount_minor,
  };
  return { id: id ?? sha256(canonicalJson(mandateToJson(terms))), ...terms };
}

/** What `parseStoredMandate` reads back as the same mandate. */
export function mandateToJson(mandate: z.output<typeof written>): JsonObject {
  const json: JsonObject = {};
  for (const [key, value] of Object.entries<Json | bigint | undefined>(mandate)) {
    if (value === undefined || value === false) continue;
    json[key] = typeof value === 'bigint' ? amountToJson(value) : value;
  }
  return json;
}
