import { createPublicKey } from 'node:crypto';
import type { JWK } from 'jose';
import { DriftgateError } from '../../base/error.js';
import { isJsonObject, type Json } from '../../base/json.js';

/** The issuer keys in a JWK Set, or a single JWK. */
export function trustedKeys(document: Json): JWK[] {
  const keys = isJsonObject(document) && ('kty' in document ? [document] : document.keys);
  if (!Array.isArray(keys) || keys.length === 0) {
    throw new DriftgateError('input', 'must be a JWK Set, {"keys": […]}, with at least one key');
  }
  return keys.map((key, index) => {
    if (!isJsonObject(key)) throw new DriftgateError('input', `keys[${index}] must be an object`);
    if ('d' in key || 'k' in key) {
      throw new DriftgateError('input', `keys[${index}] is a private or shared key; list public keys only`);
    }
    try {
      createPublicKey({ key, format: 'jwk' });
    } catch (cause) {
      throw new DriftgateError('input', `keys[${index}] is not a valid EC, OKP or RSA public key`, { cause });
    }
    return key;
  });
}
