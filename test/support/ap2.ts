import { generateKeyPairSync, hash, randomBytes, sign } from 'node:crypto';

// Builds AP2 chains with node:crypto alone, so that a fault in the libraries under test is not mirrored here.

export const NOW = 1_800_000_000;
export const AUDIENCE = 'https://pay.example';
export const EXPECTED = { audience: AUDIENCE, nonce: 'n-1', checkout: 'checkout-1' };

export function newKey(kid = 'key') {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { privateKey, jwk: { ...publicKey.export({ format: 'jwk' }), kid } };
}

export const issuer = newKey('issuer');
export const agent = newKey('agent');

export const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const salt = () => randomBytes(16).toString('base64url');

class Disclosable {
  constructor(
    readonly value,
    readonly shown,
  ) {}
}

/** A list element or member that is signed by its digest, and presented. */
export const disclosed = (value) => new Disclosable(value, true);
/** As `disclosed`, but the presenter keeps it back. */
export const withheld = (value) => new Disclosable(value, false);

/** One SD-JWT. With `decoys`, every object gets a digest of nothing, as the reference issuer does it. */
export function sdJwt(key, claims, { header = {}, sdAlg = 'sha-256', decoys = false } = {}) {
  const disclosures = [];
  const digestOf = (text) => hash(sdAlg.replace('-', ''), text, 'base64url');
  function hide({ value, shown }, ...name) {
    const text = encode([salt(), ...name, pack(value)]);
    if (shown) disclosures.push(text);
    return digestOf(text);
  }
  function pack(value) {
    if (Array.isArray(value)) {
      return value.map((item) => (item instanceof Disclosable ? { '...': hide(item) } : pack(item)));
    }
    if (typeof value !== 'object' || value === null) return value;
    const digests = decoys ? [digestOf(salt())] : [];
    const members = [];
    for (const [name, member] of Object.entries(value)) {
      if (member instanceof Disclosable) digests.push(hide(member, name));
      else members.push([name, pack(member)]);
    }
    return Object.fromEntries(digests.length > 0 ? [...members, ['_sd', digests]] : members);
  }
  const signed = `${encode({ alg: 'ES256', ...header })}.${encode({ ...pack(claims), _sd_alg: sdAlg })}`;
  const signature = sign('sha256', Buffer.from(signed), { key: key.privateKey, dsaEncoding: 'ieee-p1363' });
  return [`${signed}.${signature.toString('base64url')}`, ...disclosures, ''].join('~');
}

export function root(mandate, { key = issuer, claims = {}, ...options } = {}) {
  return sdJwt(key, { delegate_payload: [disclosed(mandate)], ...claims }, options);
}

/** The chain with one more hop. */
export function extend(chain, mandate, { key = agent, claims = {}, bind = 'sd_hash', ...options } = {}) {
  const previous = chain.split('~~').at(-1);
  const [jwt] = previous.split('~');
  const { _sd_alg } = JSON.parse(Buffer.from(jwt.split('.')[1], 'base64url').toString());
  const hop = sdJwt(
    key,
    {
      delegate_payload: [disclosed(mandate)],
      iat: NOW,
      aud: AUDIENCE,
      nonce: EXPECTED.nonce,
      [bind]: hash(_sd_alg.replace('-', ''), bind === 'sd_hash' ? previous : jwt, 'base64url'),
      ...claims,
    },
    { header: { typ: mandate.cnf ? 'kb+sd-jwt+kb' : 'kb+sd-jwt' }, ...options },
  );
  return `${chain}~${hop}`;
}

export const constraint = (type, members) => ({ type: `payment.${type}`, ...members });
export const merchant = (id) => ({ id, name: id.toUpperCase() });
export const range = (max, more = {}) => constraint('amount_range', { currency: 'USD', max, ...more });
export const payees = (...ids) =>
  constraint('allowed_payees', { allowed: ids.map((id) => disclosed(merchant(id))) });
export const budget = (max, currency = 'USD') => constraint('budget', { max, currency });
export const recurrence = (frequency, max_occurrences = undefined) =>
  constraint('agent_recurrence', { frequency, max_occurrences });
export const reference = constraint('reference', { conditional_transaction_id: EXPECTED.checkout });

export function open(constraints, more = {}) {
  return { vct: 'mandate.payment.open.1', constraints, cnf: { jwk: agent.jwk }, exp: NOW + 3600, ...more };
}

export function closed(amount, more = {}) {
  return {
    vct: 'mandate.payment.1',
    transaction_id: 'order-1',
    payee: merchant('acme'),
    payment_amount: { amount, currency: 'USD' },
    payment_instrument: { id: 'card-1', type: 'card' },
    ...more,
  };
}

/** The same JWT with the other valid ECDSA signature, (r, n - s), which anybody can compute. */
export function malleate(token) {
  const order = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
  return token.replace(/[\w-]+(?=~)/, (signature) => {
    const hex = Buffer.from(signature, 'base64url').toString('hex');
    const s = (order - BigInt(`0x${hex.slice(64)}`)).toString(16).padStart(64, '0');
    return Buffer.from(hex.slice(0, 64) + s, 'hex').toString('base64url');
  });
}
