import { DriftgateError } from '../../base/error.js';
import type { Json, JsonObject } from '../../base/json.js';
import { JsonNumber, type ExactJson, type ExactObject } from '../../mcp/exact-json.js';
import { CURRENCY, normalName, scaled, toMinor } from './money.js';
import type { Payment } from './payment.js';
import { firstUncovered, valueAt } from './pointer.js';
import { MAX_NAME_LENGTH } from './stored-mandate.js';

const MAPPED_FIELDS = ['amount_minor', 'amount_major', 'currency', 'payee_id', 'audience', 'intent'] as const;

export type MappedField = (typeof MAPPED_FIELDS)[number];

/** A JSON Pointer into the arguments, or a constant. */
type Source = string | { readonly value: string | number };

/** How one tool's arguments become an action. */
export interface Mapping extends Readonly<Partial<Record<MappedField, Source | undefined>>> {
  readonly currency_case: 'upper' | 'lower';
  readonly pass: readonly string[];
  readonly record: readonly string[];
}

/** Up to 15 digits, a server that parses numbers as floats reads what we read. */
const MAX_JSON_NUMBER = 10n ** 15n - 1n;
const MAX_RECORDED_CHARACTERS = 2048;

export function pointersOf(mapping: Mapping): [MappedField, string][] {
  return MAPPED_FIELDS.flatMap((field) => {
    const source = mapping[field];
    return typeof source === 'string' ? [[field, source] as [MappedField, string]] : [];
  });
}

export function allowedPointers(mapping: Mapping): string[] {
  return [...pointersOf(mapping).map(([, pointer]) => pointer), ...mapping.pass];
}

export function constantsOf(mapping: Mapping): MappedField[] {
  return MAPPED_FIELDS.filter((field) => typeof mapping[field] === 'object');
}

export function readCurrency(value: ExactJson, { currency_case }: Mapping): string {
  const isLowerCode = typeof value === 'string' && /^[a-z]{3}$/.test(value);
  if (isLowerCode && currency_case === 'lower') return value.toUpperCase();
  if (typeof value === 'string' && CURRENCY.test(value)) return normalName(value, value);
  throw new DriftgateError('input', `must be a currency code in ${currency_case} case`);
}

function readName(value: ExactJson): string {
  if (typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH) return value;
  throw new DriftgateError('input', `must be a string of 1 to ${MAX_NAME_LENGTH} characters`);
}

function readAmount(value: ExactJson, convert: (decimal: string) => bigint, takesText: boolean): bigint {
  const isNumber = value instanceof JsonNumber;
  if (!isNumber && !(takesText && typeof value === 'string')) {
    throw new DriftgateError('input', 'must be a number');
  }
  const amount = convert(isNumber ? value.text : value);
  if (isNumber && amount > MAX_JSON_NUMBER) {
    throw new DriftgateError('input', 'has more digits than every JSON parser reads alike');
  }
  // Servers often test an optional amount for truth, and so take 0 for "all of it".
  if (amount === 0n) throw new DriftgateError('input', 'must be above zero');
  return amount;
}

/**
 * The payment that a call would make. Throws a DriftgateError that names the argument which is missing,
 * unreadable or not allowed. `amountMayBeText` is whether the tool takes its amount as a string.
 */
export function readPayment(mapping: Mapping, args: ExactObject, amountMayBeText: boolean): Payment {
  const uncovered = firstUncovered(args, allowedPointers(mapping));
  if (uncovered !== undefined) {
    const shown = JSON.stringify(uncovered.slice(0, 128));
    throw new DriftgateError('input', `the argument ${shown} is neither mapped nor listed under pass`);
  }

  function read<Value>(field: MappedField, reader: (value: ExactJson) => Value): Value {
    const source = mapping[field];
    const value = typeof source === 'string' ? valueAt(args, source) : source && String(source.value);
    try {
      if (value === undefined) throw new DriftgateError('input', 'is missing');
      return reader(value);
    } catch (caught) {
      if (!(caught instanceof DriftgateError)) throw caught;
      const what =
        typeof source === 'string' ? `the argument ${source} (${field})` : `the mapping's ${field}`;
      throw new DriftgateError('input', `${what} ${caught.message}`);
    }
  }

  function readMoney(): Payment['money'] {
    if (mapping.currency === undefined) return undefined;
    const currency = read('currency', (value) => readCurrency(value, mapping));
    const field = mapping.amount_major === undefined ? 'amount_minor' : 'amount_major';
    const convert = (text: string) => (field === 'amount_major' ? toMinor(text, currency) : scaled(text, 0));
    const amount = read(field, (value) =>
      typeof mapping[field] === 'object'
        ? convert(value as string)
        : readAmount(value, convert, amountMayBeText),
    );
    return { amount, currency };
  }

  const money = readMoney();
  return {
    money,
    payee_id: normalName(read('payee_id', readName), money?.currency ?? ''),
    audience: read('audience', readName),
    intent: read('intent', readName),
  };
}

/** The `record` arguments that are present, by pointer. A long one is replaced by a note. */
export function recordedArguments(mapping: Mapping, args: ExactObject): JsonObject {
  const recorded: JsonObject = {};
  for (const pointer of mapping.record) {
    const value = valueAt(args, pointer);
    if (value === undefined) continue;
    const json = toJson(value);
    const { length } = JSON.stringify(json);
    recorded[pointer] = length > MAX_RECORDED_CHARACTERS ? `(${length} characters, not recorded)` : json;
  }
  return recorded;
}

/** A number that a float would respell is kept as text. */
function toJson(value: ExactJson): Json {
  if (value instanceof JsonNumber) {
    return String(Number(value.text)) === value.text ? Number(value.text) : value.text;
  }
  if (Array.isArray(value)) return value.map(toJson);
  if (!(value instanceof Map)) return value;
  return Object.fromEntries([...value].map(([key, inner]) => [key, toJson(inner)]));
}
