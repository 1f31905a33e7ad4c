import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';

/** An offer by itself, as is the body of a version 1 reply with status 402. */
export function isPaymentRequired(value: Json | undefined): boolean {
  return isJsonObject(value) && typeof value.x402Version === 'number' && Array.isArray(value.accepts);
}

function parsed(text: Json | undefined): Json | undefined {
  if (typeof text !== 'string' || !text.includes('x402Version')) return undefined;
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/**
 * Whether a JSON-RPC response asks for payment. That proves that the tool didn't run only if the request
 * carried no payment: a settlement that fails after the tool ran is answered in the same form. An offer
 * inside other text is none, since an error may quote the caller's own arguments.
 */
export function isOffer({ result }: JsonObject): boolean {
  if (!isJsonObject(result) || result.isError !== true) return false;
  const first = Array.isArray(result.content) ? result.content[0] : undefined;
  return (
    isPaymentRequired(result.structuredContent) ||
    (isJsonObject(first) && isPaymentRequired(parsed(first.text)))
  );
}

/** As `isOffer`. A bare 402 is none: payment providers also use it for a charge that was tried and failed. */
export function isHttpOffer(status: number, headers: ReadonlyMap<string, string>): boolean {
  const offer = status === 402 ? headers.get('payment-required') : undefined;
  return offer !== undefined && isPaymentRequired(parsed(Buffer.from(offer, 'base64').toString()));
}
