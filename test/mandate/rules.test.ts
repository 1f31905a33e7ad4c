import * as fc from 'fast-check';
import { describeBreach, firstBreach } from '../../src/mandate/rules.js';
import { ACTION, MANDATE } from '../support/mandate-samples.js';
import { propertyTimeoutMs, runs } from '../support/properties.js';

const breach = (action, terms = {}) => firstBreach({ ...MANDATE, ...terms }, { ...ACTION, ...action });

test.each([
  [{ amount_minor: 5001 }, 'amount 5001 is outside the limit of 5000'],
  [{ payee_id: 'Acme' }, 'payee "Acme" is not "acme"'],
  [{ audience: 'x' }, 'audience "x" is not "https://acme.example"'],
  [{ currency: 'USD' }, 'currency "USD" is not "EUR"'],
  [{ at: 999 }, 'time 999 is outside the window from 1000 to 2000'],
  [{ intent: 'tip' }, 'intent "tip" is not one of ["buy"]'],
])('%j is explained', (action, sentence) => {
  expect(describeBreach(breach(action))).toBe(sentence);
});

test('big amounts compare exactly', () => {
  const terms = { max_amount_minor: 10n ** 30n };
  expect(breach({ amount_minor: 10n ** 30n }, terms)).toBeUndefined();
  expect(breach({ amount_minor: 10n ** 30n + 1n }, terms)).toEqual({
    rule: 'amount',
    limit: 10n ** 30n,
    value: 10n ** 30n + 1n,
  });
});

test.each([
  [{ payee_id: ['other', 'acme'] }, undefined],
  [{ payee_id: undefined, any_payee: true }, undefined],
  [{ payee_id: 'acme-two' }, 'payee'],
  [{ payee_id: [] }, 'payee'],
  [{ payee_id: undefined }, 'payee'],
])('payees of %j give %s', (terms, rule) => {
  expect(breach({}, terms)?.rule).toBe(rule);
});

test.each([
  [{ amount_minor: NaN }, 'amount'],
  [{ amount_minor: -1 }, 'amount'],
  [{ at: NaN }, 'window'],
])('what slipped past validation is denied: %p', (action, rule) => {
  expect(breach(action).rule).toBe(rule);
});

test(
  'an action is allowed exactly when all six rules hold, and else the first that fails is named',
  async () => {
    const small = fc.nat(3);
    const name = fc.constantFrom('a', 'a', 'a', 'b');
    const shared = { payee_id: name, audience: name, currency: name };
    const mandates = fc.record({
      ...shared,
      max_amount_minor: small,
      valid_from: small,
      valid_until: small,
      allowed_intents: fc.array(name, { maxLength: 2 }),
    });
    const actions = fc.record({ ...shared, intent: name, amount_minor: small, at: small });
    const seen = new Set();
    await fc.assert(
      fc.property(mandates, actions, (mandate, action) => {
        const holds = {
          amount: action.amount_minor <= mandate.max_amount_minor,
          payee: action.payee_id === mandate.payee_id,
          audience: action.audience === mandate.audience,
          currency: action.currency === mandate.currency,
          window: mandate.valid_from <= action.at && action.at <= mandate.valid_until,
          intent: mandate.allowed_intents.length === 0 || mandate.allowed_intents.includes(action.intent),
        };
        const rule = firstBreach(mandate, action)?.rule;
        seen.add(rule);
        return rule === Object.keys(holds).find((key) => !holds[key]);
      }),
      runs(3000),
    );
    expect(seen.size).toBe(7);
  },
  propertyTimeoutMs,
);
