import { DriftgateError } from '../../base/error.js';
import type { Json, JsonObject } from '../../base/json.js';
import { JsonNumber, type ExactJson, type ExactObject } from '../../mcp/exact-json.js';
import { foldKey } from '../../mcp/fold-key.js';
import { parseExact } from '../../mcp/parse-json.js';
import { CLOCK_SKEW_SEC } from '../clock-skew.js';
import { transferOf } from './payload.js';
import type { Transfer } from './transfer.js';

export { isHttpOffer, isOffer, isPaymentRequired } from './offer.js';

/** A signed payment, in a mandate's terms. */
export interface SignedPayment {
  /** In the token's smallest unit. */
  readonly amount: bigint;
  /** Network and token as a lower-case CAIP-19 id, such as `eip155:8453/erc20:0x8335…`. */
  readonly currency: string;
  /** A lower-case address. */
  readonly payee: string;
  /** The last Unix second at which it can be settled. */
  readonly until: number;
  /** The chain settles one payment for each key. The digest tells whether it is the same one. */
  readonly once: { readonly key: string; readonly digest: string };
  /** For the receipt. Never the signature, with which its reader could settle the payment. */
  readonly record: JsonObject;
}

type Reading =
  { readonly payment: SignedPayment } | { readonly rule: 'action' | 'window'; readonly message: string };

/** `call` is the index of the call that carried it, and undefined for a header. */
export type FoundPayment = Reading & { readonly call: number | undefined };

export interface Carrier {
  /** By lower-case name. */
  readonly headers: ReadonlyMap<string, string>;
  readonly calls: readonly { params(): ExactObject }[];
}

/** Each costs a signature check on the event loop. */
export const MAX_PAYMENTS = 32;
// CGI-style servers read an underscore in a header's name as a hyphen.
const HEADERS = ['payment-signature', 'x-payment', 'payment_signature', 'x_payment'];
// The second is not in the specification, but clients and servers from before it use it.
const META_KEYS = ['x402/payment', 'x402.payment'];

/** Every x402 payment in a request, since a server may settle any of them. */
export function signedPayments({ headers, calls }: Carrier, nowSec: number): FoundPayment[] {
  const carried: { call: number | undefined; value: ExactJson }[] = [];
  for (const name of HEADERS) {
    const value = headers.get(name);
    if (value) carried.push({ call: undefined, value });
  }
  for (const [call, rpc] of calls.entries()) {
    const meta = member(rpc.params(), '_meta');
    for (const key of META_KEYS) {
      const value = member(meta, key) ?? null;
      if (value !== null) carried.push({ call, value });
    }
  }
  const tooMany = {
    rule: 'action',
    message: `a request may carry at most ${MAX_PAYMENTS} x402 payments`,
  } as const;
  return carried.map(({ call, value }) => ({
    call,
    ...(carried.length > MAX_PAYMENTS ? tooMany : read(value, nowSec)),
  }));
}

/** Finds a member as a server that ignores case would. */
function member(object: ExactJson | undefined, foldedName: string): ExactJson | undefined {
  if (!(object instanceof Map)) return undefined;
  for (const [key, value] of object) if (foldKey(key) === foldedName) return value;
  return undefined;
}

function read(carried: ExactJson, nowSec: number): Reading {
  let transfer: Transfer;
  try {
    transfer = transferOf(plain(typeof carried === 'string' ? decode(carried) : carried));
  } catch (caught) {
    if (!(caught instanceof DriftgateError)) throw caught;
    return { rule: 'action', message: `the x402 payment can't be checked: ${caught.message}` };
  }
  const { validFrom, validUntil } = transfer;
  if (validUntil < nowSec || validFrom > nowSec + CLOCK_SKEW_SEC) {
    const message = `the x402 payment is valid from ${validFrom} to ${validUntil}, and the time is ${nowSec}`;
    return { rule: 'window', message };
  }
  return { payment: inMandateTerms(transfer) };
}

function decode(base64: string): ExactJson {
  const bytes = Buffer.from(base64, 'base64');
  // Decoders differ on stray characters, and on what follows padding, as when a header is repeated.
  if (bytes.toString('base64') !== base64.padEnd(Math.ceil(base64.length / 4) * 4, '=')) {
    throw new DriftgateError('input', 'it is not one value in standard base64');
  }
  return parseExact(bytes);
}

function plain(value: ExactJson): Json {
  if (value instanceof JsonNumber) return Number(value.text);
  if (Array.isArray(value)) return value.map(plain);
  if (!(value instanceof Map)) return value;
  if (new Set([...value.keys()].map(foldKey)).size < value.size) {
    throw new DriftgateError('input', 'it has keys that differ only in case');
  }
  return Object.fromEntries([...value].map(([key, item]) => [key, plain(item)]));
}

function inMandateTerms(transfer: Transfer): SignedPayment {
  const { method, chainId, from, nonce } = transfer;
  return {
    amount: transfer.amount,
    currency: `eip155:${chainId}/erc20:${transfer.token}`,
    payee: transfer.to,
    until: Math.min(Number(transfer.validUntil), Number.MAX_SAFE_INTEGER),
    once: { key: `x402:${chainId}:${transfer.nonceKeeper}:${from}:${nonce}`, digest: transfer.digest },
    record: { method, payer: from, nonce },
  };
}
