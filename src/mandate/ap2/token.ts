import { compactVerify, decodeProtectedHeader, type JWK } from 'jose';
import { messageOf } from '../../base/error.js';
import { isJsonObject, type JsonObject } from '../../base/json.js';
import { sha256 } from '../../base/sha256.js';
import { parseJson } from '../../mcp/parse-json.js';
import { disclose, type Disclosed } from './disclosures.js';
import { quoted, Refusal, type ChainRule } from './refusal.js';

/** One SD-JWT of a chain, whose signature holds. */
export interface Token extends Disclosed {
  /** Such as `hop 2`. */
  readonly name: string;
  /** With its disclosures and final `~`. */
  readonly text: string;
  readonly jwt: string;
  readonly typ: string | undefined;
  readonly key: JWK;
  /** Of the signed payload alone. Signatures have several valid spellings, and disclosures come and go. */
  readonly payloadDigest: string;
}

export const MAX_CHAIN_BYTES = 2 ** 20;
const MAX_HOPS = 16;
const ALGORITHMS = ['ES256', 'ES384', 'ES512', 'EdDSA', 'Ed25519', 'PS256', 'PS384', 'PS512', 'RS256'];

/** The SD-JWTs of a chain, from the root, each with its final `~`. */
export function splitChain(chain: string): string[] {
  if (chain.length > MAX_CHAIN_BYTES) throw new Refusal('format', `longer than ${MAX_CHAIN_BYTES} bytes`);
  const stray = /[^\w.~-]/.exec(chain);
  if (stray) {
    throw new Refusal(
      'format',
      `character ${stray.index + 1}, ${quoted(stray[0])}, can't be part of an SD-JWT`,
    );
  }
  if (!chain.endsWith('~')) {
    throw new Refusal(
      'format',
      'a chain ends with "~": this one is cut short, or ends in a plain key binding JWT',
    );
  }
  const tokens = chain.slice(0, -1).split('~~');
  if (tokens.length > MAX_HOPS) throw new Refusal('format', `more than ${MAX_HOPS} hops`);
  return tokens.map((token) => `${token}~`);
}

/** Keys are only those given: `kid` is a hint that we don't need, and `jwk`, `jku` and `x5c` prove nothing. */
export async function openToken(
  name: string,
  text: string,
  signers: { keys: readonly JWK[]; description: string },
): Promise<Token> {
  const [jwt = '', ...disclosures] = text.slice(0, -1).split('~');
  const { alg, typ } = refusing('format', `${name} is not a JWT`, () => decodeProtectedHeader(jwt));
  if (alg === undefined || !ALGORITHMS.includes(alg)) {
    throw new Refusal('signature', `${name} has alg ${quoted(alg)}, not one of ${ALGORITHMS.join(', ')}`);
  }
  for (const key of signers.keys) {
    const verified = await compactVerify(jwt, key, { algorithms: ALGORITHMS }).catch(() => undefined);
    if (!verified) continue;
    const bytes = Buffer.from(verified.payload);
    const payload = refusing('format', `${name}'s payload`, () => parseObject(bytes));
    const disclosed = refusing('disclosure', name, () => disclose(payload, disclosures));
    return { ...disclosed, name, text, jwt, typ, key, payloadDigest: sha256(bytes) };
  }
  throw new Refusal('signature', `${name} is not signed by ${signers.description}`);
}

function parseObject(bytes: Buffer): JsonObject {
  const value = parseJson(bytes);
  if (!isJsonObject(value)) throw new Error('not an object');
  return value;
}

function refusing<T>(rule: ChainRule, what: string, read: () => T): T {
  try {
    return read();
  } catch (caught) {
    throw new Refusal(rule, `${what}: ${messageOf(caught)}`);
  }
}
