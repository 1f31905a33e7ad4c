import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
import { Refusal } from './refusal.js';
import type { Token } from './token.js';

/**
 * Refuses a mandate from which a limit may be missing. Returns whether it holds digests that pass for decoys.
 *
 * A decoy and a withheld value are made to look alike, so the place decides. A missing entry of an `allowed`
 * list only narrows the mandate. A missing constraint, or a missing member such as `exp` or `min`, widens it.
 * But a signer that adds decoys puts them in every object, also in one that has no optional member; and AP2
 * makes no member disclosable. Only when both signs are there do digests among members pass, and even then
 * the operator has to accept them.
 */
export function checkWithheld(token: Token, mandate: JsonObject): boolean {
  const { name, claims, incomplete } = token;
  const constraints = Array.isArray(mandate.constraints) ? mandate.constraints : [];
  if (incomplete.has(constraints)) {
    throw new Refusal('withheld', `${name}: a constraint is not disclosed`);
  }

  const places: [string, Json][] = [
    ['the token', claims],
    ['the mandate', mandate],
    ...constraints.map((constraint, index): [string, Json] => [`constraints[${index}]`, constraint]),
  ];
  const doubtful = places.find(([, object]) => incomplete.has(object));
  if (!doubtful) return false;

  const complete = isJsonObject(mandate.cnf) ? mandate.cnf.jwk : mandate.payment_amount;
  const padded = incomplete.has(complete ?? null) && places.every(([, object]) => incomplete.has(object));
  if (padded && !token.disclosesMembers) return true;
  throw new Refusal('withheld', `${name}: a member of ${doubtful[0]} is not disclosed, and may be a limit`);
}
