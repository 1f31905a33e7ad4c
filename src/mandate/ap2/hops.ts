import type { JWK } from 'jose';
import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../base/json.js';
import { CLOCK_SKEW_SEC } from '../clock-skew.js';
import { mustBe } from '../fields.js';
import { demand, quoted, Refusal } from './refusal.js';
import { openToken, splitChain, type Token } from './token.js';
import { checkWithheld } from './withheld.js';

/** Unix seconds; both ends are inside. */
export interface Period {
  readonly from: number;
  readonly until: number;
}

/** A link of a chain whose signatures, bindings and lifetimes hold. */
export interface Hop {
  readonly token: Token;
  readonly isRoot: boolean;
  /** A `credential` is a root that holds no mandate, and vouches for the key of the user who signs one. */
  readonly kind: 'credential' | 'open' | 'closed';
  readonly content: JsonObject;
  readonly lifetime: Period;
  readonly hasDecoys: boolean;
}

const KINDS = new Map<unknown, Hop['kind']>([
  ['mandate.payment.open.1', 'open'],
  ['mandate.payment.1', 'closed'],
]);
const DELEGATING_TYP = /^kb[+-]sd-jwt\+kb$/;
const CLOSING_TYP = /^kb[+-]sd-jwt$/;

const seconds = z.number(mustBe('a time in Unix seconds')).optional();
const times = z.object({ iat: seconds, nbf: seconds, exp: seconds });

/** Verifies each hop with the key that the one before it names, and the root with a trusted key. */
export async function verifyHops(chain: string, trust: readonly JWK[], now: number): Promise<Hop[]> {
  const hops: Hop[] = [];
  for (const text of splitChain(chain)) {
    const previous = hops.at(-1);
    const signers = previous
      ? { keys: [holderKey(previous)], description: `the key in ${previous.token.name}'s cnf` }
      : { keys: trust, description: 'a trusted key' };
    const token = await openToken(`hop ${hops.length + 1}`, text, signers);
    if (previous) checkBinding(token, previous.token);

    const isRoot = !previous;
    const { kind, content } = contentOf(token, isRoot);
    const hasDecoys = kind !== 'credential' && checkWithheld(token, content);
    const hop = { token, isRoot, kind, content, hasDecoys, lifetime: lifetimeOf(token, content, now) };
    checkForm(hop);
    hops.push(hop);
  }
  return hops;
}

function holderKey({ token, kind, content: { cnf } }: Hop): JWK {
  if (kind === 'closed') throw new Refusal('binding', `${token.name} is closed, so no hop may follow it`);
  if (isJsonObject(cnf) && isJsonObject(cnf.jwk)) return cnf.jwk;
  throw new Refusal('binding', `${token.name} names no holder in cnf.jwk`);
}

function checkBinding({ name, claims }: Token, previous: Token): void {
  const { sd_hash: whole, issuer_jwt_hash: jwtOnly } = claims;
  if ((whole === undefined) === (jwtOnly === undefined)) {
    throw new Refusal('binding', `${name} must have exactly one of sd_hash and issuer_jwt_hash`);
  }
  if ((whole ?? jwtOnly) !== previous.digestOf(whole === undefined ? previous.jwt : previous.text)) {
    throw new Refusal('binding', `${name} was made for another token than ${previous.name}`);
  }
}

function contentOf({ name, claims }: Token, isRoot: boolean): Pick<Hop, 'kind' | 'content'> {
  const { delegate_payload: items, vct } = claims;
  if (isRoot && items === undefined && typeof vct === 'string' && !vct.startsWith('mandate.')) {
    return { kind: 'credential', content: claims };
  }
  const disclosed = Array.isArray(items) ? items : [];
  // A user may sign the checkout and its payment at once.
  const [content, ...others] = disclosed.filter(
    (item) => disclosed.length === 1 || !isJsonObject(item) || item.vct !== 'mandate.checkout.1',
  );
  if (!isJsonObject(content) || others.length > 0) {
    throw new Refusal('disclosure', `${name} must disclose exactly one payment mandate in delegate_payload`);
  }
  const kind = KINDS.get(content.vct);
  if (kind) return { kind, content };
  throw new Refusal('format', `${name} holds ${quoted(content.vct)}, not ${[...KINDS.keys()].join(' or ')}`);
}

function checkForm(hop: Hop): void {
  const { name, typ = '', claims } = hop.token;
  if (hop.kind !== 'closed') holderKey(hop);
  if (hop.isRoot) {
    // Otherwise a trusted key that also holds a mandate could shed that mandate's limits.
    if ('sd_hash' in claims || 'issuer_jwt_hash' in claims) {
      throw new Refusal('binding', `${name} is bound to an earlier token, which is missing`);
    }
    return;
  }
  if (hop.kind === 'open' ? !DELEGATING_TYP.test(typ) : !CLOSING_TYP.test(typ) || 'cnf' in hop.content) {
    throw new Refusal(
      'binding',
      `${name} has typ ${quoted(typ)}: an open mandate needs kb+sd-jwt+kb, a closed one kb+sd-jwt and no cnf`,
    );
  }
  if (claims.iat === undefined) throw new Refusal('format', `${name} has no iat`);
}

/** Only `iat` gets leeway: it grants nothing, whereas leeway on the others would outlast what was signed. */
function lifetimeOf({ name, claims }: Token, content: JsonObject, now: number): Period {
  let from = 0;
  let until = Infinity;
  for (const holder of [claims, content]) {
    const { iat = 0, nbf = 0, exp = Infinity } = demand(times, holder, 'format', name);
    if (now >= exp) throw new Refusal('window', `${name} expired at ${exp}, and the time is ${now}`);
    if (now < nbf) throw new Refusal('window', `${name} is not valid before ${nbf}, and the time is ${now}`);
    if (iat > now + CLOCK_SKEW_SEC) {
      throw new Refusal('window', `${name} was issued at ${iat}, and the time is only ${now}`);
    }
    from = Math.max(from, Math.ceil(nbf));
    until = Math.min(until, Math.ceil(exp) - 1);
  }
  return { from, until };
}
