import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import * as fc from 'fast-check';
import { verifyChain } from '../../../src/mandate/ap2/verify.js';
import {
  agent,
  AUDIENCE,
  budget,
  closed,
  constraint,
  disclosed,
  encode,
  EXPECTED,
  extend,
  issuer,
  malleate,
  merchant,
  newKey,
  NOW,
  open,
  payees,
  range,
  reference,
  root,
  sdJwt,
  withheld,
} from '../../support/ap2.js';
import { runs } from '../../support/properties.js';

const verify = (chain, options = {}) => verifyChain(chain, { trust: [issuer.jwk], now: NOW, ...options });
const ruleOf = async (chain, options = {}) => (await verify(chain, options)).rule ?? 'valid';

const limits = [range(5000), payees('acme'), reference];
const granted = root(open(limits));
const paid = extend(granted, closed(2500));
const stranger = newKey('issuer');

describe('signatures and bindings', () => {
  test.each([
    ['an open root', granted],
    ['a closed root', root(closed(2500))],
    ['an open root and a payment', paid],
    ['a hop bound by issuer_jwt_hash', extend(granted, closed(2500), { bind: 'issuer_jwt_hash' })],
    [
      'SHA-384 and SHA-512 digests',
      extend(root(open(limits), { sdAlg: 'sha-384' }), closed(1), { sdAlg: 'sha-512' }),
    ],
    ['a mandate in the clear', sdJwt(issuer, { delegate_payload: [open([range(1)])] })],
    [
      'a payment signed with its checkout',
      sdJwt(issuer, { delegate_payload: [{ vct: 'mandate.checkout.1' }, closed(1)] }),
    ],
  ])('%s is valid', async (_, chain) => {
    expect(await ruleOf(chain)).toBe('valid');
  });

  const rootWith = (header, signature) =>
    granted.replace(/^[^.]+\.([^.]+)\.[^~]+/, (_, payload) => {
      const signed = `${encode(header)}.${payload}`;
      return `${signed}.${signature(signed)}`;
    });
  const hmac = (signed) =>
    createHmac('sha256', JSON.stringify(issuer.jwk)).update(signed).digest('base64url');

  test.each([
    [
      'an untrusted key with a trusted kid',
      root(open(limits), { key: stranger, header: { kid: 'issuer' } }),
      'signature',
    ],
    [
      'a key in its own header',
      root(open(limits), { key: stranger, header: { jwk: stranger.jwk } }),
      'signature',
    ],
    ['alg none', rootWith({ alg: 'none' }, () => ''), 'signature'],
    ['the public key as an HMAC secret', rootWith({ alg: 'HS256' }, hmac), 'signature'],
    ['an unknown critical header', root(open(limits), { header: { crit: ['x'], x: 1 } }), 'signature'],
    ['a hop by another key than the holder', extend(granted, closed(1), { key: stranger }), 'signature'],
    ['a hop by the issuer in place of the holder', extend(granted, closed(1), { key: issuer }), 'signature'],
    ['a hop made for another root', `${root(open(limits))}~${paid.split('~~')[1]}`, 'binding'],
    ['both binding hashes', extend(granted, closed(1), { claims: { issuer_jwt_hash: 'x' } }), 'binding'],
    ['no binding hash', extend(granted, closed(1), { claims: { sd_hash: undefined } }), 'binding'],
    [
      'an open hop typed as closed',
      extend(granted, open(limits), { header: { typ: 'kb+sd-jwt' } }),
      'binding',
    ],
    [
      'a closed hop typed as open',
      extend(granted, closed(1), { header: { typ: 'kb+sd-jwt+kb' } }),
      'binding',
    ],
    [
      'a closed hop with a cnf',
      extend(granted, closed(1, { cnf: {} }), { header: { typ: 'kb+sd-jwt' } }),
      'binding',
    ],
    ['a hop after a closed root', extend(root(closed(1, { cnf: { jwk: agent.jwk } })), closed(9)), 'binding'],
    ['an open mandate with no holder', root(open(limits, { cnf: undefined })), 'binding'],
    ['a hop with no iat', extend(granted, closed(1), { claims: { iat: undefined } }), 'format'],
    ['another version of the mandate', root(open(limits, { vct: 'mandate.payment.open.2' })), 'format'],
    ['a checkout mandate', root(open([], { vct: 'mandate.checkout.open.1' })), 'format'],
    ['two payment mandates', sdJwt(issuer, { delegate_payload: [closed(1), closed(2)] }), 'disclosure'],
    ['a repeated disclosure', `${granted}${granted.split('~')[1]}~`, 'disclosure'],
    ['an unsigned disclosure', `${granted}${encode(['salt', merchant('mallory')])}~`, 'disclosure'],
    ['a weak digest', root(open(limits), { sdAlg: 'md5' }), 'disclosure'],
    ['a chain that is cut short', paid.slice(0, -1), 'format'],
    ['text that is no chain', '{"a": 1}', 'format'],
  ])('%s is refused', async (_, chain, rule) => {
    expect(await ruleOf(chain)).toBe(rule);
  });

  test('a trusted holder does not shed its limits by dropping the hops before its own', async () => {
    expect(await ruleOf(paid.split('~~')[1], { trust: [issuer.jwk, agent.jwk] })).toBe('binding');
  });

  test('any trusted key may sign the root, and the result names it', async () => {
    const { privateKey, publicKey } = generateKeyPairSync('ed25519');
    const chain = rootWith({ alg: 'EdDSA' }, (signed) =>
      sign(null, Buffer.from(signed), privateKey).toString('base64url'),
    );
    const trust = [issuer.jwk, { ...publicKey.export({ format: 'jwk' }), kid: 'second' }];
    expect(await verify(chain, { trust })).toMatchObject({ valid: true, issuer: { kid: 'second' } });
  });

  test('no changed character leaves a chain valid with another mandate', async () => {
    const { mandate } = await verify(paid);
    const change = fc.tuple(fc.nat(paid.length - 1), fc.constantFrom(...'Aa0_-.~', ''));
    await fc.assert(
      fc.property(change, async ([at, character]) => {
        const result = await verify(paid.slice(0, at) + character + paid.slice(at + 1));
        expect(result.valid ? result.mandate : mandate).toEqual(mandate);
      }),
      runs(300),
    );
  });

  test('chains past the limits of length, hops and nesting are refused', async () => {
    let long = granted;
    for (let hops = 1; hops <= 16; hops++) long = extend(long, open([]));
    let nested = 1;
    for (let depth = 0; depth < 100; depth++) nested = [disclosed(nested)];
    expect((await verify(long)).reason).toBe('more than 16 hops');
    expect((await verify('a'.repeat(2 ** 20) + '~')).reason).toMatch(/longer than/);
    expect((await verify(root(open(limits, { risk_data: nested })))).reason).toMatch(/nested more than/);
  });
});

describe('a user credential as the root', () => {
  const user = newKey('user');
  const credential = (more = {}) =>
    sdJwt(issuer, { vct: 'example.card', holder: withheld('name'), cnf: { jwk: user.jwk }, ...more });

  test('lets its holder sign the mandate, and each mandate is an authority of its own', async () => {
    const card = credential();
    const first = await verify(extend(extend(card, open(limits), { key: user }), closed(10)));
    const second = await verify(extend(card, closed(10), { key: user }));
    expect([first.valid, second.valid]).toEqual([true, true]);
    expect(first.mandate.id).not.toBe(second.mandate.id);
  });

  test('grants nothing alone, or after it has expired', async () => {
    expect(await ruleOf(credential())).toBe('format');
    expect(await ruleOf(extend(credential({ exp: NOW }), closed(10), { key: user }))).toBe('window');
  });

  test('is not what a root becomes when its mandate is withheld', async () => {
    const stripped = credential({ delegate_payload: [withheld(open(limits))] });
    expect(await ruleOf(extend(stripped, closed(9999), { key: user }))).toBe('disclosure');
  });
});

describe('lifetime', () => {
  test.each([
    ['in its last second', granted, NOW + 3599, 'valid'],
    ['at exp', granted, NOW + 3600, 'window'],
    ['past the exp of the token', root(open(limits), { claims: { exp: NOW } }), NOW, 'window'],
    ['past the exp of the last hop', extend(granted, closed(1, { exp: NOW })), NOW, 'window'],
    ['before nbf', root(open(limits, { nbf: NOW + 1 })), NOW, 'window'],
    ['issued by a clock that is five minutes ahead', paid, NOW - 300, 'valid'],
    ['issued later still', paid, NOW - 301, 'window'],
    ['with an exp that is text', root(open(limits, { exp: '9999999999' })), NOW, 'format'],
  ])('a chain %s', async (_, chain, now, rule) => {
    expect(await ruleOf(chain, { now })).toBe(rule);
  });
});

describe('audience, nonce and checkout', () => {
  test('those that are not given are listed as unchecked', async () => {
    expect((await verify(paid)).unchecked).toEqual(['audience', 'nonce', 'checkout']);
    expect((await verify(paid, { nonce: EXPECTED.nonce })).unchecked).toEqual(['audience', 'checkout']);
    expect((await verify(paid, EXPECTED)).unchecked).toEqual([]);
    expect((await verify(granted)).unchecked).toEqual(['checkout']);
  });

  test.each(['audience', 'nonce', 'checkout'])('another %s is refused', async (binding) => {
    expect(await ruleOf(paid, { ...EXPECTED, [binding]: 'other' })).toBe(binding);
    expect(await ruleOf(paid, { ...EXPECTED, [binding]: '' })).toBe(binding);
  });

  test('cutting off the last hop does not get round them', async () => {
    expect(await ruleOf(granted, { audience: AUDIENCE })).toBe('audience');
    expect(await ruleOf(granted, { nonce: EXPECTED.nonce })).toBe('nonce');
  });

  test('a payment that the issuer signed itself has none to check', async () => {
    expect(await verify(root(closed(1)), EXPECTED)).toMatchObject({ valid: true, unchecked: [] });
  });

  test('the audience may be one of several', async () => {
    const chain = extend(granted, closed(1), { claims: { aud: ['other', AUDIENCE] } });
    expect((await verify(chain, EXPECTED)).mandate.audience).toBe(AUDIENCE);
  });

  test("a later hop's checkout does not replace the root's", async () => {
    const other = constraint('reference', { conditional_transaction_id: 'other' });
    expect(await ruleOf(extend(granted, open([other])), { checkout: 'other' })).toBe('checkout');
  });
});

describe('undisclosed digests', () => {
  test.each([
    ['a constraint', root(open([range(5000), withheld(budget(1))]))],
    ['a constraint of a later hop', extend(granted, open([withheld(range(1))]))],
    ['the list of constraints', root(open(withheld([range(5000)])))],
    ['a minimum', root(open([range(5000, { min: withheld(100) })]))],
    ['an expiry', root(open(limits, { exp: withheld(NOW - 1) }))],
    ["the token's expiry", root(open(limits), { claims: { exp: withheld(NOW - 1) } })],
    ['a preset payee', root(open([range(5000)], { payee: withheld(merchant('acme')) }))],
    ["the payment's date", extend(granted, closed(1, { execution_date: withheld('2030-01-01') }))],
    ['a constraint among decoys', root(open([range(5000), withheld(budget(1))]), { decoys: true })],
    [
      'a member among decoys, if others are disclosable',
      root(open([range(9, { min: withheld(1) })], { exp: disclosed(NOW + 9) }), { decoys: true }),
    ],
  ])('withholding %s refuses the chain', async (_, chain) => {
    expect(await ruleOf(chain)).toBe('withheld');
  });

  test('limits that are disclosed apply', async () => {
    const chain = root(open([disclosed(range(5000, { min: disclosed(100) }))], { exp: disclosed(NOW + 10) }));
    expect((await verify(chain)).mandate).toMatchObject({ min_amount_minor: 100, valid_until: NOW + 9 });
  });

  test('a withheld payee is not paid, and none at all is not any', async () => {
    const listing = (...allowed) => root(open([range(5000), constraint('allowed_payees', { allowed })]));
    const some = listing(disclosed(merchant('acme')), withheld(merchant('birch')));
    expect((await verify(some)).mandate.payee_id).toEqual(['acme']);
    expect(await ruleOf(listing(withheld(merchant('birch'))))).toBe('payee');
  });

  test('decoys in every object pass, as unchecked', async () => {
    const chain = extend(root(open(limits), { decoys: true }), closed(1), { decoys: true });
    expect(await verify(chain, EXPECTED)).toMatchObject({ valid: true, unchecked: ['decoys'] });
  });

  test('a member named __proto__ is not lost', async () => {
    const named = (value) => Object.fromEntries([...Object.entries(range(5)), ['__proto__', value]]);
    expect(await ruleOf(root(open([named(disclosed({ min: 1 }))])))).toBe('disclosure');
    expect(await ruleOf(root(open([named({ min: 1 })])))).toBe('constraint');
  });
});

test('an authority keeps its id in every form that its holder can give it', async () => {
  const whole = root(open([range(5000), payees('acme', 'birch')]));
  const [jwt, acme, birch, mandate] = whole.split('~');
  // The last character of a 64-byte signature has four bits to spare.
  const spare = jwt.slice(0, -1) + String.fromCharCode(jwt.charCodeAt(jwt.length - 1) + 1);
  const forms = [
    whole,
    malleate(whole),
    [spare, acme, birch, mandate, ''].join('~'),
    [jwt, mandate, birch, acme, ''].join('~'),
    [jwt, birch, mandate, ''].join('~'),
    extend(whole, closed(1)),
    extend(malleate(whole), closed(2), { claims: { aud: 'other', nonce: 'other' } }),
    extend(extend(whole, open([range(10)])), closed(3)),
  ];
  expect(new Set(forms).size).toBe(forms.length);
  const ids = await Promise.all(forms.map(async (form) => (await verify(form)).mandate.id));
  expect(new Set(ids).size).toBe(1);
  expect((await verify(granted)).mandate.id).not.toBe(ids[0]);
});
