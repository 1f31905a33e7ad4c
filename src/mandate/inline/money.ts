import * as currencies from 'dinero.js/currencies';
import { DriftgateError } from '../../base/error.js';

const EXPONENTS = new Map<string, number>(
  // The library counts the ariary and the ouguiya in fifths; ISO 4217 gives both two decimals.
  Object.values(currencies).map(({ code, base, exponent }) => [code, base === 10 ? exponent : 2]),
);

/** Enough for any uint256. */
const MAX_DIGITS = 78;
const DECIMAL = new RegExp(`^(0|[1-9]\\d{0,${MAX_DIGITS - 1}})(?:\\.(\\d{1,${MAX_DIGITS}}))?$`);

/** An ISO 4217 code, or a token on a network as a CAIP-19 id. */
export const CURRENCY = /^(?:[A-Z]{3}|[-a-z0-9]{3,8}:[-\w]{1,32}\/[-a-z0-9]{3,8}:[-.%a-zA-Z0-9]{1,128})$/;

/** On EVM networks the case of an address is only a checksum. Other names compare exactly. */
export function normalName(name: string, currency: string): string {
  return currency.startsWith('eip155:') ? name.toLowerCase() : name;
}

/** A decimal times 10^exponent, which must be whole. */
export function scaled(decimal: string, exponent: number): bigint {
  const [, whole, fraction = ''] = DECIMAL.exec(decimal) ?? [];
  if (whole === undefined) {
    throw new DriftgateError('input', 'must be plain digits, with no sign, exponent or leading zero');
  }
  if (/[^0]/.test(fraction.slice(exponent))) {
    const wanted = exponent === 0 ? 'be a whole number' : `have at most ${exponent} decimals`;
    throw new DriftgateError('input', `must ${wanted}`);
  }
  return BigInt(whole + fraction.slice(0, exponent).padEnd(exponent, '0'));
}

/** Such as 1999n for `19.99` in EUR. Nothing is rounded. */
export function toMinor(decimal: string, currency: string): bigint {
  const exponent = EXPONENTS.get(currency);
  if (exponent === undefined) {
    throw new DriftgateError('input', `can't be converted, since ISO 4217 gives no exponent for ${currency}`);
  }
  return scaled(decimal, exponent);
}

/** A number where every JSON parser reads it exactly, and otherwise digits in a string. */
export function amountToJson(amount: bigint): number | string {
  return amount <= Number.MAX_SAFE_INTEGER ? Number(amount) : String(amount);
}
