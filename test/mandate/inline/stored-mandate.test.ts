import { mandateToJson, parseStoredMandate } from '../../../src/mandate/inline/stored-mandate.js';
import { mandateDocument } from '../../support/payments.js';

const parse = (fields) => parseStoredMandate(JSON.parse(JSON.stringify(mandateDocument(fields))));

test.each([
  [{ budget: 100 }, /unknown field "budget".*budget_minor/],
  [{ ['__proto__']: 1 }, /unknown field "__proto__"/],
  [{ caller: undefined }, /caller is missing/],
  [{ allowed_intents: [] }, /allowed_intents is missing or empty.*any_intent/],
  [{ allowed_intents: undefined, any_intent: false }, /allowed_intents is missing or empty/],
  [{ any_intent: true }, /any_intent contradicts allowed_intents/],
  [{ payee_id: [] }, /payee_id is missing or empty.*any_payee/],
  [{ any_payee: true }, /any_payee contradicts payee_id/],
  [{ budget_minor: null }, /budget_minor must be a whole number/],
  [{ budget_minor: 10.5 }, /budget_minor must be a whole number/],
  [{ budget_minor: -1 }, /budget_minor must be a whole number/],
  [{ budget_minor: 2 ** 53 }, /budget_minor must be a whole number/],
  [{ budget_minor: '0x10' }, /budget_minor must be a whole number/],
  [{ valid_until: 1_800_000_000_000 }, /valid_until looks like milliseconds/],
  [{ period_sec: 60 }, /period_sec limits nothing/],
  [{ period_sec: 0, max_count: 1 }, /period_sec must be/],
  [{ min_amount_minor: 5001 }, /min_amount_minor must not be above/],
  [{ valid_from: 5, valid_until: 4 }, /valid_until must not be before/],
  [{ currency: 'eur' }, /currency must be three capital letters/],
  [{ id: '--all' }, /id must be up to 128/],
])('refuses %j', (fields, message) => {
  expect(() => parse(fields)).toThrow(message);
});

test('every spelling of one mandate has one id, and other terms have another', () => {
  const { id } = parse({ payee_id: ['a', 'b'], budget_minor: 7 });
  const respelt = { budget_minor: '7', payee_id: ['b', 'a', 'b'], any_intent: false, min_amount_minor: 0 };
  expect(parse(respelt).id).toBe(id);
  expect(parse({ payee_id: ['acme'] }).id).toBe(parse({}).id);
  expect(parse({ payee_id: ['a', 'b'], budget_minor: 8 }).id).not.toBe(id);
});

test('keeps a token amount exact, and folds the case of EVM addresses only', () => {
  const most = 2n ** 256n - 1n;
  const mandate = parse({ currency: 'eip155:1/erc20:0xAB', payee_id: '0xCD', budget_minor: String(most) });
  expect(mandate).toMatchObject({ currency: 'eip155:1/erc20:0xab', payee_id: '0xcd', budget_minor: most });
  expect(parseStoredMandate(mandateToJson(mandate))).toEqual(mandate);
  expect(parse({ payee_id: '0xCD' }).payee_id).toBe('0xCD');
});
