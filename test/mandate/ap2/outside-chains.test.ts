import { readFileSync } from 'node:fs';
import { verifyChain } from '../../../src/mandate/ap2/verify.js';
import { encode, issuer, malleate } from '../../support/ap2.js';
import { projectPath, sharedPath } from '../../support/paths.js';
import { describeWithShared } from '../../support/requirements.js';

/** Made with the Python SDK of google-agentic-commerce/AP2 at e1ea56d, and throwaway keys. */
const OWN_FILE = 'test/mandate/ap2/sdk-chains.json';

/** The rule that each chain that is not valid must be refused by. Model-labelled. */
const FILES = {
  'mandate/ap2-chains.json': {
    'untrusted-root': 'signature',
    'wrong-holder-key': 'signature',
    'spliced-hop': 'binding',
    'edited-disclosure': 'disclosure',
    'alg-none': 'signature',
    expired: 'window',
    'wrong-aud': 'audience',
    'wrong-nonce': 'nonce',
    'over-cap': 'amount',
    'unlisted-payee': 'payee',
    'widened-by-middle-hop': 'amount',
    'unknown-constraint': 'constraint',
    'open-last-hop-wrong-aud': 'audience',
    'no-date-after-window': 'window',
    'yen-budget': 'budget',
  },
  [OWN_FILE]: {
    'own-payee-withheld': 'payee',
    'cap-withheld': 'withheld',
    'offset-date': 'window',
  },
  'mandate/ap2-spec-examples.json': {
    'closed-payment-alone': 'signature',
    'open-checkout': 'format',
    'open-and-closed-checkout': 'format',
  },
};

function verify({ chain, now, trusted_jwk, context }, changes = {}) {
  const expected = { audience: context.aud, nonce: context.nonce, checkout: context.open_checkout_hash };
  return verifyChain(changes.chain ?? chain, { trust: [trusted_jwk], now, ...expected, ...changes });
}

const edited = (part, edit) =>
  Buffer.from(edit(Buffer.from(part, 'base64url').toString())).toString('base64url');

/** The chain once for each hop, with that hop's JWT changed. */
function withEachJwt(chain, change) {
  return chain
    .match(/[\w-]+\.[\w-]+\.[\w-]+/g)
    .map((jwt) => chain.replace(jwt, change(...jwt.split('.')).join('.')));
}

const FORMS = [
  [
    'a raised amount',
    'disclosure',
    ({ chain }) => [
      {
        chain: chain.replace(/(?<=~)Wy[\w-]+/g, (part) =>
          edited(part, (json) => json.replace(/"(max|amount)": /, '$&9')),
        ),
      },
    ],
  ],
  [
    'an edited payload',
    'signature',
    ({ chain }) =>
      withEachJwt(chain, (header, payload, signature) => [
        header,
        edited(payload, (json) => json.replace('{', '{"x": 1, ')),
        signature,
      ]).map((form) => ({ chain: form })),
  ],
  [
    'alg none',
    'signature',
    ({ chain }) =>
      withEachJwt(chain, (_, payload) => [encode({ alg: 'none' }), payload, '']).map((form) => ({
        chain: form,
      })),
  ],
  ['a time a day later', 'window', ({ now }) => [{ now: now + 86_400 }]],
  [
    'another audience',
    'audience',
    ({ context }) => (context.aud ? [{ audience: 'https://other.example' }] : []),
  ],
  ['another nonce', 'nonce', ({ context }) => (context.nonce ? [{ nonce: 'other' }] : [])],
  [
    'another checkout',
    'checkout',
    ({ context }) => (context.open_checkout_hash ? [{ checkout: 'other' }] : []),
  ],
  [
    'an untrusted key',
    'signature',
    ({ trusted_jwk }) => [{ trust: [{ ...issuer.jwk, kid: trusted_jwk.kid }] }],
  ],
];

for (const [file, rules] of Object.entries(FILES)) {
  const [suite, pathOf] =
    file === OWN_FILE ? [describe, projectPath] : [describeWithShared(file), sharedPath];
  suite(file, () => {
    const cases = () => JSON.parse(readFileSync(pathOf(file), 'utf8'));
    const valid = () => cases().filter(({ expect }) => expect === 'valid');

    test('each chain gets its answer, by the right rule', async () => {
      expect(cases().length).toBeGreaterThan(0);
      for (const each of cases()) {
        const { valid, rule } = await verify(each);
        const expected = { valid: each.expect === 'valid', rule: rules[each.tag] ?? rule };
        expect({ tag: each.tag, valid, rule }).toEqual({ tag: each.tag, ...expected });
      }
    });

    test.each(FORMS)('no valid chain survives %s', async (_, rule, formsOf) => {
      const results = await Promise.all(
        valid().flatMap((each) => formsOf(each).map((form) => verify(each, form))),
      );
      expect(new Set(results.map((result) => result.rule))).toEqual(new Set([rule]));
    });

    test('a valid chain grants the same mandate with the other spelling of its last signature', async () => {
      for (const each of valid()) {
        const hops = each.chain.split('~~');
        const chain = hops.with(-1, malleate(hops.at(-1))).join('~~');
        expect(chain).not.toBe(each.chain);
        expect(await verify(each, { chain })).toEqual(await verify(each));
      }
    });
  });
}
