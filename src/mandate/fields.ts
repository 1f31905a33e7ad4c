import { z } from 'zod';
import { DriftgateError } from '../base/error.js';
import { isJsonObject } from '../base/json.js';
import { WRITTEN_NUMBER } from './parse-input.js';

// Every message reads on from the field's name: "action.at is missing".
const SHOWN_CHARACTERS = 40;

function describe(input: unknown): string {
  if (typeof input === 'string') {
    const shown = JSON.stringify(input.slice(0, SHOWN_CHARACTERS));
    return `the string ${shown}${input.length > SHOWN_CHARACTERS ? '…' : ''}`;
  }
  if (typeof input === 'number' && Math.abs(input) > Number.MAX_SAFE_INTEGER) return 'a number beyond that';
  if (typeof input === 'number' || typeof input === 'boolean' || input === null) return String(input);
  if (Array.isArray(input)) return 'a list';
  if (input instanceof Uint8Array) return 'bytes that are not UTF-8';
  const written = isJsonObject(input) && input[WRITTEN_NUMBER];
  if (typeof written === 'string') return written.slice(0, SHOWN_CHARACTERS);
  return typeof input === 'object' ? 'an object' : `a ${typeof input}`;
}

/** Zod options that word a failure as "is missing" or "must be …, not …". */
export function mustBe(wanted: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) => (input === undefined ? 'is missing' : `must be ${wanted}, not ${describe(input)}`),
  };
}

/** Zod options for an object. They name a member that a strict one doesn't know. */
export const OBJECT = {
  error: (issue: z.core.$ZodRawIssue) =>
    issue.code === 'unrecognized_keys'
      ? `has the unknown member ${JSON.stringify(issue.keys[0]?.slice(0, SHOWN_CHARACTERS))}`
      : mustBe('an object').error(issue),
};

const WHOLE = mustBe('a whole number from 0 to 2^53-1, in plain digits');
const NAME = mustBe('a string that is not empty');
const CODE = mustBe('three capital letters (ISO 4217)');

export const wholeNumber = z.int(WHOLE).min(0, WHOLE);
export const nonEmptyText = z.string(NAME).min(1, NAME);
export const currencyCode = z.string(CODE).regex(/^[A-Z]{3}$/, CODE);

/** The list, read no further than its first wrong item. Zod would word an error for each of a million. */
export function toFirstWrongItem<Item extends z.ZodType>(list: z.ZodArray<Item>) {
  const item = z.compile(list.element);
  return z.preprocess((input) => {
    const wrong = Array.isArray(input) ? input.findIndex((one) => !item.validate(one)) : -1;
    return wrong < 0 ? input : (input as unknown[]).slice(0, wrong + 1);
  }, list);
}

/** The seven fields of a stateless mandate. Stored mandates extend them. */
export const mandateFields = {
  payee_id: nonEmptyText.describe('Who may be paid. Compared exactly.'),
  audience: nonEmptyText.describe('The service at which the mandate may be used. Compared exactly.'),
  max_amount_minor: wholeNumber.describe('The most that one action may pay, in minor units, such as cents.'),
  currency: currencyCode.describe('ISO 4217 code.'),
  valid_from: wholeNumber.describe('First second of the window, in Unix time.'),
  valid_until: wholeNumber.describe('Last second of the window, in Unix time.'),
  allowed_intents: toFirstWrongItem(z.array(nonEmptyText, mustBe('a list of strings'))).describe(
    'What the payments may be for. An empty list allows any intent.',
  ),
};

export const actionFields = {
  intent: nonEmptyText.describe('What the payment is for.'),
  payee_id: nonEmptyText.describe('Who would be paid.'),
  audience: nonEmptyText.describe('The service that would execute it.'),
  amount_minor: wholeNumber.describe('The amount, in minor units, such as cents.'),
  currency: currencyCode.describe('ISO 4217 code.'),
  at: wholeNumber.describe('When it would execute, in Unix seconds.'),
};

/** Use as `schema.check(windowInOrder)`. */
export const windowInOrder = z.refine<{ valid_from: number; valid_until: number }>(
  (mandate) => mandate.valid_until >= mandate.valid_from,
  { path: ['valid_until'], error: 'must not be before valid_from' },
);

/** Input that gets no verdict. `field` is a path, such as `actions[1].amount_minor`. */
export class InvalidInputError extends DriftgateError {
  constructor(
    readonly field: string,
    problem: string,
  ) {
    super('input', `${field} ${problem}`);
  }
}

/** The value as the schema reads it. Throws an InvalidInputError for its first wrong field. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, rootName = 'arguments'): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues as [z.core.$ZodIssue];
  throw new InvalidInputError(z.core.toDotPath(path) || rootName, message);
}
