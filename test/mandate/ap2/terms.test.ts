import * as fc from 'fast-check';
import { verifyChain } from '../../../src/mandate/ap2/verify.js';
import { parseStoredMandate } from '../../../src/mandate/inline/stored-mandate.js';
import {
  AUDIENCE,
  budget,
  closed,
  constraint,
  encode,
  EXPECTED,
  extend,
  issuer,
  merchant,
  NOW,
  open,
  payees,
  range,
  recurrence,
  root,
} from '../../support/ap2.js';
import { runs } from '../../support/properties.js';

const verify = (chain, options = {}) => verifyChain(chain, { trust: [issuer.jwk], now: NOW, ...options });
const ruleOf = async (chain, options = {}) => (await verify(chain, options)).rule ?? 'valid';
const mandateOf = async (chain) => (await verify(chain)).mandate;
const paying = (constraints, payment, presets = {}) => extend(root(open(constraints, presets)), payment);
const dates = (not_before, not_after) => constraint('execution_date', { not_before, not_after });
const seconds = (text) => Date.parse(text) / 1000;

const monthly = [range(5000, { min: 100 }), payees('birch', 'acme'), recurrence('MONTHLY', 12), budget(100)];
const card = { id: 'card-1', type: 'card' };
const pisp = { legal_name: 'Pay Ltd', brand_name: 'Pay', domain_name: 'pay.example' };

describe('the mandate that a chain grants', () => {
  test('a recurring chain grants its constraints, whichever payment it ends in', async () => {
    const granted = root(open(monthly));
    const mandate = await mandateOf(extend(granted, closed(2500, { exp: NOW + 5 })));
    expect(mandate).toEqual({
      id: expect.stringMatching(/^ap2:[0-9a-f]{64}$/),
      audience: AUDIENCE,
      payee_id: ['acme', 'birch'],
      currency: 'USD',
      min_amount_minor: 100,
      max_amount_minor: 5000,
      budget_minor: 10_000,
      max_count: 12,
      frequency: 'monthly',
      valid_from: 0,
      valid_until: NOW + 3599,
    });
    expect(await mandateOf(extend(granted, closed(700)))).toEqual(mandate);
  });

  test('without recurrence it grants one payment, and once closed only that one', async () => {
    const limits = [range(5000), payees('acme', 'birch')];
    expect(await mandateOf(root(open(limits)))).toMatchObject({ max_amount_minor: 5000, max_count: 1 });
    expect(await mandateOf(paying(limits, closed(2500)))).toMatchObject({
      payee_id: ['acme'],
      min_amount_minor: 2500,
      max_amount_minor: 2500,
      max_count: 1,
    });
  });

  test('a later hop neither adds recurrence nor inherits it', async () => {
    for (const [first, second] of [
      [[range(5000)], monthly],
      [monthly, [range(5000)]],
    ]) {
      const mandate = await mandateOf(extend(root(open(first)), open(second)));
      expect([mandate.max_count, mandate.frequency]).toEqual([1, undefined]);
    }
  });

  test('a payment with no date and no expiry is good for a day, not for ever', async () => {
    const chain = paying([range(5000)], closed(1), { exp: undefined });
    expect((await mandateOf(chain)).valid_until).toBe(NOW + 86_399);
  });

  test('a dated payment is good from its date, within the window', async () => {
    const limits = [range(5000), dates('2027-02-01', '2027-02-03T18:00:00.5Z')];
    const chain = paying(limits, closed(1, { execution_date: '2027-02-03T12:00:00.5Z' }), { exp: undefined });
    expect(await mandateOf(chain)).toMatchObject({
      valid_from: seconds('2027-02-03T12:00:01Z'),
      valid_until: seconds('2027-02-03T18:00:00Z'),
    });
  });

  test('presets and a lone budget are limits too', async () => {
    const presets = { payee: merchant('acme'), payment_amount: { amount: 7, currency: 'EUR' } };
    expect(await mandateOf(root(open([], presets)))).toMatchObject({
      payee_id: ['acme'],
      currency: 'EUR',
      min_amount_minor: 7,
      max_amount_minor: 7,
    });
    expect(await mandateOf(root(open([budget(5)])))).toMatchObject({
      max_amount_minor: 500,
      any_payee: true,
    });
  });

  test('it is never wider than any hop, and can always be stored', async () => {
    const frequencies = ['ON_DEMAND', 'DAILY', 'WEEKLY', 'BIWEEKLY', 'MONTHLY', 'QUARTERLY', 'ANNUALLY'];
    const hop = fc.record({
      min: fc.nat(50),
      max: fc.integer({ min: 50, max: 500 }),
      dollars: fc.integer({ min: 1, max: 9 }),
      count: fc.integer({ min: 1, max: 9 }),
      frequency: fc.constantFrom(...frequencies),
      others: fc.subarray(['birch', 'cedar', 'dune']),
      exp: fc.integer({ min: NOW + 1, max: NOW + 999 }),
    });
    const signed = ({ min, max, dollars, count, frequency, others, exp }) =>
      open([range(max, { min }), budget(dollars), recurrence(frequency, count), payees('acme', ...others)], {
        exp,
      });
    await fc.assert(
      fc.property(fc.array(hop, { minLength: 1, maxLength: 4 }), async (hops) => {
        const [first, ...later] = hops.map(signed);
        const mandate = await mandateOf(later.reduce((chain, next) => extend(chain, next), root(first)));
        parseStoredMandate({ ...mandate, audience: AUDIENCE, caller: 'agent', any_intent: true });
        for (const { min, max, dollars, count, frequency, others, exp } of hops) {
          expect(mandate.min_amount_minor).toBeGreaterThanOrEqual(min);
          expect(mandate.max_amount_minor).toBeLessThanOrEqual(max);
          expect(mandate.budget_minor).toBeLessThanOrEqual(100 * dollars);
          expect(mandate.max_count).toBeLessThanOrEqual(count);
          expect(mandate.valid_until).toBeLessThan(exp);
          expect(['acme', ...others]).toEqual(expect.arrayContaining(mandate.payee_id));
          const rarity = frequencies.indexOf(mandate.frequency?.toUpperCase() ?? 'ON_DEMAND');
          expect(rarity).toBeGreaterThanOrEqual(frequencies.indexOf(frequency));
        }
      }),
      runs(60),
    );
  });
});

describe('constraints', () => {
  const instruments = (...allowed) => constraint('allowed_payment_instruments', { allowed });
  const pisps = constraint('allowed_pisps', { allowed: [pisp] });

  test.each([
    ['at the cap', [range(5000)], closed(5000), 'valid'],
    ['above the cap', [range(5000)], closed(5001), 'amount'],
    ['at the minimum', [range(5000, { min: 100 })], closed(100), 'valid'],
    ['below the minimum', [range(5000, { min: 100 })], closed(99), 'amount'],
    ['above the second of two caps', [range(5000), range(10)], closed(11), 'amount'],
    ['of a negative amount', [range(5000)], closed(-1), 'format'],
    ['of a fraction of a cent', [range(5000)], closed(1.5), 'format'],
    ['in another currency', [range(5000, { currency: 'EUR' })], closed(1), 'currency'],
    ["in another currency than the budget's", [budget(5, 'EUR')], closed(1), 'currency'],
    [
      'to a namesake of the payee',
      [payees('acme')],
      closed(1, { payee: { id: 'x', name: 'ACME' } }),
      'payee',
    ],
    [
      'above the budget of a recurring chain',
      [range(5000), recurrence('DAILY'), budget(1)],
      closed(101),
      'budget',
    ],
    ['with a listed instrument', [instruments({ ...card, description: 'Visa' })], closed(1), 'valid'],
    ['with another instrument', [instruments({ ...card, id: 'card-2' })], closed(1), 'instrument'],
    ['through a listed provider', [pisps], closed(1, { pisp }), 'valid'],
    ['through no provider', [pisps], closed(1), 'instrument'],
    ['under an unknown constraint', [constraint('region', { allowed: ['EU'] })], closed(1), 'constraint'],
    ['under an unknown member of a constraint', [range(5000, { per_day: 1 })], closed(1), 'constraint'],
    ['under a cap with decimals', [range(100.5)], closed(1), 'constraint'],
    ['under an unknown frequency', [range(9), budget(9), recurrence('HOURLY')], closed(1), 'constraint'],
    ['under recurrence with no budget', [range(9), recurrence('DAILY')], closed(1), 'constraint'],
    ['under a budget finer than a cent', [budget(0.015)], closed(1), 'constraint'],
    ['under a time with no offset', [dates('2027-01-01T00:00:00')], closed(1), 'constraint'],
    ['under a day that does not exist', [dates('2027-02-30')], closed(1), 'constraint'],
    ['on the last day of the window', [dates(undefined, '2027-01-15')], closed(1), 'valid'],
    ['before the window', [dates('2027-01-16')], closed(1), 'window'],
  ])('a payment %s', async (_, constraints, payment, rule) => {
    expect(await ruleOf(paying(constraints, payment))).toBe(rule);
  });

  test.each([
    ['payee', merchant('birch'), 'payee'],
    ['payment_amount', { amount: 2, currency: 'USD' }, 'preset'],
    ['payment_instrument', { ...card, id: 'card-2' }, 'preset'],
    ['pisp', pisp, 'preset'],
    ['execution_date', '2027-01-15', 'preset'],
    ['transaction_id', 'order-2', 'preset'],
  ])('a preset %s must not change', async (claim, value, rule) => {
    const presets = { [claim]: value };
    expect(await ruleOf(paying([range(9)], closed(1), presets))).toBe(rule);
    expect(await ruleOf(paying([range(9)], closed(1, presets), presets))).toBe('valid');
  });

  test.each([
    [[range(5000)], closed(5001), '5001 is above the cap of 5000'],
    [[range(5000, { min: 100 })], closed(99), '99 is below the minimum of 100'],
    [
      [dates(undefined, '2027-01-01T00:00:00Z')],
      closed(1),
      '08:00:00Z is after the window ends, at 2027-01-01',
    ],
    [[dates('2027-02-01')], closed(1), '08:00:00Z is before the window begins, at 2027-02-01'],
  ])('a refusal names the value and its limit: %#', async (constraints, payment, reason) => {
    expect((await verify(paying(constraints, payment))).reason).toContain(reason);
  });

  test('an open chain whose window has passed is not valid', async () => {
    expect(await ruleOf(root(open([range(9), dates(undefined, '2027-01-14')])))).toBe('window');
  });

  test.each([
    ['instruments', paying([range(9), instruments(card)], closed(1)), /allowed_payment_instruments/],
    ['providers', root(open([range(9), pisps])), /allowed_pisps/],
    ['an unknown preset', root(open([range(9)], { max_per_day: 1 })), /max_per_day/],
    ['a revocation list', root(open([range(9)]), { claims: { status: {} } }), /status/],
    ['no limit on the amount', root(open([payees('acme')])), /amount/],
    ['a date after its expiry', paying([range(9)], closed(1, { execution_date: '2028-01-01' })), /no time/],
  ])('a valid chain with %s grants no stored mandate', async (_, chain, reason) => {
    const unenforceable = [expect.stringMatching(reason)];
    expect(await verify(chain)).toMatchObject({ valid: true, mandate: null, unenforceable });
  });
});

// That a chain is spent once, and at its frequency, shows only in the ledger: see e2e/signed-ap2.test.ts.
describe("faults of the AP2 SDK that aren't ours", () => {
  test.each([
    [1000, 'JPY', 1000],
    [19.99, 'USD', 1999],
    [0.29, 'USD', 29],
    [1.005, 'KWD', 1005],
  ])('a budget of %d %s is %d minor units', async (max, currency, minor) => {
    const pay = (amount) =>
      paying([budget(max, currency)], closed(0, { payment_amount: { amount, currency } }));
    expect((await mandateOf(pay(minor))).budget_minor).toBe(minor);
    expect(await ruleOf(pay(minor + 1))).toBe('budget');
  });

  test.each(['DAILY', 'WEEKLY', 'BIWEEKLY', 'MONTHLY', 'QUARTERLY', 'ANNUALLY'])(
    '%s is kept',
    async (frequency) => {
      const mandate = await mandateOf(root(open([range(9), budget(9), recurrence(frequency)])));
      expect(mandate.frequency).toBe(frequency.toLowerCase());
    },
  );

  test('a payment with no date is judged at the present time', async () => {
    expect(await ruleOf(paying([dates('2026-01-01', '2026-01-31')], closed(1)))).toBe('window');
  });

  test('dates compare as instants, not as text', async () => {
    const on = (execution_date) =>
      ruleOf(paying([dates(undefined, '2027-01-31T23:59:59Z')], closed(1, { execution_date })));
    expect(await on('2027-01-31T23:00:00-05:00')).toBe('window');
    expect(await on('2027-02-01T01:00:00+05:00')).toBe('valid');
  });

  test.each(['audience', 'nonce'])('the %s of an open last hop is checked', async (binding) => {
    const chain = extend(root(open([range(9)])), open([]));
    expect(await ruleOf(chain, EXPECTED)).toBe('valid');
    expect(await ruleOf(chain, { ...EXPECTED, [binding]: 'other' })).toBe(binding);
  });

  test('an edited disclosure is an error, even where the chain would hold without it', async () => {
    const [jwt, acme, , mandate] = root(open([range(9), payees('acme', 'birch')])).split('~');
    expect(await ruleOf([jwt, acme, mandate, ''].join('~'))).toBe('valid');
    const edited = encode(['salt', merchant('mallory')]);
    expect(await ruleOf([jwt, acme, edited, mandate, ''].join('~'))).toBe('disclosure');
  });
});
