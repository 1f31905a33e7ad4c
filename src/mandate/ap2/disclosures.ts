import { hash } from 'node:crypto';
import { Disclosure, getSdAlgAndPayload, unpackObj } from '@sd-jwt/core';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
import { parseJson } from '../../mcp/parse-json.js';

/** An SD-JWT's payload with its disclosures in place. */
export interface Disclosed {
  readonly claims: JsonObject;
  /** The objects and lists in `claims` that hold a digest for which nothing was disclosed. */
  readonly incomplete: ReadonlySet<Json>;
  /** Whether any disclosure is of an object's member, and not of a list's element. */
  readonly disclosesMembers: boolean;
  /** Hashes text with the token's `_sd_alg`, to base64url. */
  digestOf(text: string): string;
}

type Disclosures = Record<string, Disclosure<Json>>;

const MAX_DEPTH = 64;

// The library drops a digest that has no disclosure without a trace, as a withheld limit must never be.
// So each is marked before it runs, and the marks are collected afterwards.
const MARK = '\u0000undisclosed';

/** Throws on a disclosure that is malformed, repeated, or not covered by a signed digest. */
export function disclose(signed: JsonObject, encoded: readonly string[]): Disclosed {
  const { _sd_alg, payload } = getSdAlgAndPayload(signed, ['sha-256', 'sha-384', 'sha-512']);
  const digestOf = (text: string) => hash(_sd_alg.replace('-', ''), text, 'base64url');

  const disclosures = Object.create(null) as Disclosures;
  for (const text of encoded) {
    const digest = digestOf(text);
    if (digest in disclosures) throw new Error('a disclosure is repeated');
    disclosures[digest] = new Disclosure(parseJson(Buffer.from(text, 'base64url')) as [string, Json]);
  }

  markUndisclosed(payload as JsonObject, disclosures);
  const claims = unpackObj(payload, disclosures).unpackedObj as JsonObject;
  return {
    claims,
    incomplete: collectMarks(claims, new Set()),
    disclosesMembers: Object.values(disclosures).some(({ key }) => key !== undefined),
    digestOf,
  };
}

function markUndisclosed(payload: JsonObject, disclosures: Disclosures): void {
  const followed = new Set<Disclosure>();

  function isDisclosed(digest: Json | undefined, depth: number): boolean {
    const disclosure = typeof digest === 'string' ? disclosures[digest] : undefined;
    if (!disclosure) return false;
    // The library would assign it, and so lose it.
    if (disclosure.key === '__proto__') throw new Error('a disclosure is named "__proto__"');
    if (!followed.has(disclosure)) {
      followed.add(disclosure);
      mark(disclosure.value, depth);
    }
    return true;
  }

  function mark(value: Json, depth: number): void {
    if (typeof value !== 'object' || value === null) return;
    if (depth > MAX_DEPTH) throw new Error(`the claims are nested more than ${MAX_DEPTH} deep`);
    for (const child of Object.values(value)) mark(child, depth + 1);
    const digests = Array.isArray(value)
      ? value.flatMap((item) => (isJsonObject(item) && '...' in item ? [item['...']] : []))
      : [value._sd ?? []].flat();
    if (digests.filter((digest) => !isDisclosed(digest, depth + 1)).length === 0) return;
    if (Array.isArray(value)) value.push(MARK);
    else value[MARK] = true;
  }

  mark(payload, 0);
}

function collectMarks(value: Json, incomplete: Set<Json>): Set<Json> {
  if (typeof value !== 'object' || value === null) return incomplete;
  if (Array.isArray(value) ? value.at(-1) === MARK : MARK in value) {
    incomplete.add(value);
    if (Array.isArray(value)) value.pop();
    else Reflect.deleteProperty(value, MARK);
  }
  for (const child of Object.values(value)) collectMarks(child, incomplete);
  return incomplete;
}
