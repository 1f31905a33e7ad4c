import * as fc from 'fast-check';
import { mandatesSchema } from '../../../src/config/mandates.js';
import { readPayment, recordedArguments } from '../../../src/mandate/inline/mapping.js';
import { toMinor } from '../../../src/mandate/inline/money.js';
import { constantProblems, schemaFit } from '../../../src/mandate/inline/schema-fit.js';
import { parseExact } from '../../../src/mcp/parse-json.js';
import { PAY_MAPPING, PAY_TOOL } from '../../support/payments.js';
import { runs } from '../../support/properties.js';

const mappingOf = (keys = {}) =>
  mandatesSchema.parse({ tools: { pay: { ...PAY_MAPPING, ...keys } } }).tools.pay;
const exact = (text) => parseExact(Buffer.from(text));
const read = (members, keys = {}, takesText = false) =>
  readPayment(mappingOf(keys), exact(`{"payee":"acme",${members}}`), takesText);
const MAJOR = { amount_minor: undefined, amount_major: '/amount' };

describe('amounts', () => {
  test.each([
    ['19.99', 'EUR', 1999n],
    ['0.29', 'USD', 29n],
    ['1.10000', 'EUR', 110n],
    ['1000', 'JPY', 1000n],
    ['1.234', 'KWD', 1234n],
    ['1.234', 'IQD', 1234n],
    ['5', 'HUF', 500n],
    ['1.25', 'MGA', 125n],
    ['90071992547409.93', 'EUR', 9007199254740993n],
  ])('%s %s is %d', (decimal, currency, minor) => {
    expect(toMinor(decimal, currency)).toBe(minor);
  });

  test('any count of cents survives being written as a decimal', async () => {
    const written = (cents) => `${cents / 100n}.${String(cents % 100n).padStart(2, '0')}`;
    const cents = fc.bigInt(0n, 10n ** 40n);
    await fc.assert(
      fc.property(cents, (value) => toMinor(written(value), 'EUR') === value),
      runs(300),
    );
  });

  test.each([
    ['1.005', 'EUR', /at most 2 decimals/],
    ['1.5', 'JPY', /whole number/],
    ['1', 'XAU', /no exponent for XAU/],
  ])('%s %s is never rounded or guessed', (amount, currency, message) => {
    expect(() => read(`"amount":${amount},"currency":"${currency}"`, MAJOR)).toThrow(message);
  });

  const unreadable =
    '1e3 1E-2 -1 -0 0 0.0 100.5 100.00000000000000001 9007199254740993 "100" null true [1] {}';
  test.each(unreadable.split(' '))('%s is no amount', (amount) => {
    expect(() => read(`"amount":${amount},"currency":"EUR"`)).toThrow(/argument \/amount \(amount_minor\)/);
  });

  test('a missing amount is not zero', () => {
    expect(() => read('"currency":"EUR"')).toThrow('the argument /amount (amount_minor) is missing');
  });

  test('a tool that takes text takes plain digits of any length', () => {
    const amountOf = (text) => read(`"amount":"${text}","currency":"EUR"`, {}, true).money.amount;
    expect(amountOf('9007199254740993')).toBe(9007199254740993n);
    for (const text of ['010', ' 10', '10\\n', '1_0', '1,000', '0x10', '+1', '١٠', '']) {
      expect(() => amountOf(text)).toThrow(/plain digits/);
    }
  });
});

test('lower-case currency codes are read only where they are declared', () => {
  const members = '"amount":1,"currency":"eur"';
  expect(() => read(members)).toThrow(/currency code in upper case/);
  expect(read(members, { currency_case: 'lower' }).money.currency).toBe('EUR');
});

test('a mapping may hold a constant amount, or none', () => {
  const fixed = { amount_minor: undefined, amount_major: { value: 19.99 }, currency: { value: 'EUR' } };
  expect(read('"memo":""', fixed).money).toEqual({ amount: 1999n, currency: 'EUR' });
  expect(read('"memo":""', { amount_minor: undefined, currency: undefined }).money).toBeUndefined();
  expect(() => mappingOf({ amount_minor: undefined })).toThrow(/a currency needs an amount/);
  expect(() => mappingOf({ currency: undefined })).toThrow(/an amount needs a currency/);
  expect(() => mappingOf({ amount_major: '/a' })).toThrow(/not both/);
});

describe('default deny for arguments', () => {
  const nested = {
    amount_minor: '/items/0/price',
    currency: { value: 'EUR' },
    pass: ['/meta', '/a~1b', '/x/y'],
  };

  test('lets through all that lies under a pointer', () => {
    expect(read('"items":[{"price":7}],"meta":{"any":[1]},"a/b":1', nested).money.amount).toBe(7n);
  });

  test.each([
    ['"items":[{"price":7,"quantity":9}]', '/items/0/quantity'],
    ['"items":[{"price":7},{"price":900}]', '/items/1'],
    ['"items":[{"price":7}],"Meta":1', '/Meta'],
    ['"items":[{"price":7}],"metadata":{}', '/metadata'],
    ['"items":[{"price":7}],"x":"text"', '/x'],
    ['"items":[{"price":7}],"x/y":1', '/x~1y'],
    ['"items":[{"price":7}],"":1', '/'],
    ['"items":[{"price":7}],"__proto__":{}', '/__proto__'],
  ])('refuses %s', (members, pointer) => {
    expect(() => read(members, nested)).toThrow(`the argument "${pointer}" is neither mapped nor listed`);
  });
});

test('records only the named arguments, exactly and within a bound', () => {
  const mapping = mappingOf({ record: ['/a', '/b', '/long', '/absent'] });
  const args = exact(
    `{"a":[1,12345678901234567890],"b":{"c":1e999},"long":"${'x'.repeat(5000)}","card":"4242"}`,
  );
  expect(recordedArguments(mapping, args)).toEqual({
    '/a': [1, '12345678901234567890'],
    '/b': { c: '1e999' },
    '/long': '(5002 characters, not recorded)',
  });
});

describe('a mapping against its schema', () => {
  test('names the arguments that it shuts out', () => {
    const fit = { problems: [], shutOut: ['/quantity'], amountMayBeText: false };
    expect(schemaFit(mappingOf(), PAY_TOOL.inputSchema)).toEqual(fit);
  });

  test.each([
    [{ amount_minor: '/amount_cents' }, /amount_minor points to \/amount_cents, which is not in/],
    [{ payee_id: '/constructor' }, /not in the pinned input schema/],
    [{ payee_id: '/quantity' }, /whose pinned type is integer/],
  ])('finds the fault in %j', (keys, problem) => {
    expect(schemaFit(mappingOf(keys), PAY_TOOL.inputSchema).problems).toEqual([
      expect.stringMatching(problem),
    ]);
  });

  test('follows references, also circular ones, combinators and items', () => {
    const price = { anyOf: [{ type: 'string' }, { type: 'null' }] };
    const schema = {
      allOf: [{ $ref: '#' }, { properties: { items: { type: 'array', items: { $ref: '#/$defs/line' } } } }],
      $defs: { line: { properties: { price, quantity: true } } },
    };
    const mapping = mappingOf({
      amount_minor: '/items/0/price',
      currency: { value: 'EUR' },
      payee_id: { value: 'a' },
    });
    expect(schemaFit(mapping, schema)).toMatchObject({ problems: [], amountMayBeText: true });
  });

  test('finds constants that no call could satisfy', () => {
    expect(constantProblems(mappingOf({ currency: { value: 'Euro' } }))).toEqual([
      'currency must be a currency code in upper case',
    ]);
    expect(constantProblems(mappingOf({ ...MAJOR, currency: { value: 'XAU' } }))[0]).toMatch(/no exponent/);
  });
});
