import { DriftgateError } from '../base/error.js';
import type { Json } from '../base/json.js';
import {
  closingQuote,
  COMMA,
  isScalar,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  scalarEnd,
} from '../mcp/json-bytes.js';
import { parseJson } from '../mcp/parse-json.js';

/** Room for the longest session, indented, with long names. */
export const MAX_INPUT_BYTES = 64 * 2 ** 20;
/** Room for that session and its decisions. Tiny values cost many times their bytes. */
const MAX_VALUES = 3_000_000;

/** The only key of the object that stands for a misleading number. It holds the number's text. */
export const WRITTEN_NUMBER = 'number written as';

const MINUS = 0x2d;
const SAFE_DIGITS = 15;
const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= 0x30 && byte <= 0x39;

/**
 * Strict JSON for input that holds amounts. A float parser turns `12.00`, `1e3`, `-0` and
 * `5000.0000000000000001` into whole numbers. Here each becomes an object, which a numeric field refuses by
 * name and an unknown field ignores.
 */
export function parseInput(bytes: Buffer): Json {
  const marked = markMisleadingNumbers(bytes);
  if (marked === undefined) return parseJson(bytes);
  try {
    return parseJson(Buffer.from(marked, 'latin1'));
  } catch (caught) {
    // Marks move the columns, so the original says better where its fault is.
    parseJson(bytes);
    throw caught;
  }
}

/** The bytes, as Latin-1 text, with marks; undefined if none is needed. */
function markMisleadingNumbers(bytes: Buffer): string | undefined {
  let marked = '';
  let copied = 0;
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = closingQuote(bytes, at + 1);
      if (at < 0) break;
    } else if (byte === COMMA || byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (++values > MAX_VALUES) throw new DriftgateError('limit', `the JSON has over ${MAX_VALUES} values`);
    } else if (byte === MINUS || isDigit(byte)) {
      const end = scalarEnd(bytes, at);
      if (misleads(bytes, at, end)) {
        marked += `${bytes.toString('latin1', copied, at)}{"${WRITTEN_NUMBER}":"${bytes.toString('latin1', at, end)}"}`;
        copied = end;
      }
      at = end - 1;
    }
  }
  return copied === 0 ? undefined : marked + bytes.toString('latin1', copied);
}

function misleads(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  while (isDigit(bytes[at])) at++;
  if ((at === end && end - start <= SAFE_DIGITS) || !isScalar(bytes, start, end)) return false;
  const text = bytes.toString('latin1', start, end);
  const value = Number(text);
  return !Number.isFinite(value) || (Number.isSafeInteger(value) && String(value) !== text);
}
