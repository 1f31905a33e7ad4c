import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { check, replay, session } from '../../src/mandate/index.js';
import { parseInput } from '../../src/mandate/parse-input.js';
import { ACTION, checkInput, MANDATE, sessionInput } from '../support/mandate-samples.js';
import { projectPath } from '../support/paths.js';
import { propertyTimeoutMs, runs } from '../support/properties.js';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const asciiJson = (value) =>
  JSON.stringify(value, Object.keys(value).sort()).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

const units = fc.constantFrom(...'ab",\\\n\x7f\xe9\ufffd', '\ud83d', '\ude00');
const name = fc.oneof(fc.constant('acme'), fc.string({ unit: units, minLength: 1, maxLength: 4 }));
const number = fc.oneof(fc.nat(9000), fc.maxSafeNat());
const actions = fc.record({
  intent: name,
  payee_id: name,
  audience: name,
  amount_minor: number,
  currency: fc.constantFrom('EUR', 'USD'),
  at: number,
});
const lists = fc.array(actions, { minLength: 1, maxLength: 6 });
const chainOf = (list, mandate = MANDATE) => session({ mandate, actions: list }).report.chain;

describe('the hashes', () => {
  test('match known fingerprints', () => {
    expect(check(checkInput({ payee_id: 'café' })).report.fingerprint).toBe('611f5d62e86d2ee9');
    expect(session(sessionInput(0)).report.fingerprint).toBe('e3b0c44298fc1c14');
  });

  test('of a long session are those of all its rows', () => {
    const input = sessionInput(1000);
    const { decisions, report } = session(input);
    const rows = decisions.map(({ rule, verdict }, index) =>
      asciiJson({ ...input.actions[index], max_amount_minor: 5000, rule, verdict }),
    );
    expect(report.fingerprint).toBe(sha256(rows.join('')).slice(0, 16));
  });

  test(
    'are computed as the manual says',
    async () => {
      const property = fc.property(lists, name, (list, payee_id) => {
        const mandate = { ...MANDATE, payee_id };
        const { decisions, report } = session({ mandate, actions: list });
        const rows = decisions.map(({ rule, verdict }, index) =>
          asciiJson({ ...list[index], max_amount_minor: 5000, rule, verdict }),
        );
        expect(report.fingerprint).toBe(sha256(rows.join('')).slice(0, 16));
        expect(report.chain).toBe(
          rows.reduce((link, row) => sha256(link + row), sha256(`driftgate-chain-v1${asciiJson(mandate)}`)),
        );
        expect(check({ mandate, action: list[0] }).report).toEqual(
          session({ mandate, actions: [list[0]] }).report,
        );
      });
      await fc.assert(property, runs(200));
    },
    propertyTimeoutMs,
  );

  test.each([
    ['editing', (list, at, _to, other, field) => list.with(at, { ...list[at], [field]: other[field] })],
    ['dropping', (list, at) => list.toSpliced(at, 1)],
    ['reordering', (list, at, to) => list.with(at, list[to]).with(to, list[at])],
    ['repeating', (list, at, to) => list.toSpliced(to, 0, list[at])],
  ])(
    '%s a decision changes the chain',
    async (_name, change) => {
      const fields = fc.constantFrom(...Object.keys(ACTION));
      const property = fc.property(
        lists,
        fc.nat(),
        fc.nat(),
        actions,
        fields,
        (list, at, to, other, field) => {
          const changed = change(list, at % list.length, to % list.length, other, field);
          fc.pre(
            !isDeepStrictEqual(
              changed.map((one) => ({ ...one })),
              list.map((one) => ({ ...one })),
            ),
          );
          return chainOf(changed) !== chainOf(list);
        },
      );
      await fc.assert(property, runs(300));
    },
    propertyTimeoutMs,
  );

  test.each(
    Object.entries({
      payee_id: 'b',
      audience: 'b',
      max_amount_minor: 1,
      currency: 'USD',
      valid_from: 1,
      valid_until: 9000,
      allowed_intents: [],
    }),
  )("the chain covers the mandate's %s, even with no action", (field, value) => {
    expect(chainOf([], { ...MANDATE, [field]: value })).not.toBe(chainOf([]));
  });
});

describe('session', () => {
  test('explains each denial', () => {
    expect(session(sessionInput()).decisions).toEqual([
      { verdict: 'ALLOW', rule: '-', at: 1500 },
      { verdict: 'DENY', rule: 'amount', at: 1500, detail: { limit: 5000, value: 7001 } },
      { verdict: 'DENY', rule: 'payee', at: 1500, detail: { limit: 'acme', value: 'mallory' } },
    ]);
  });

  test('gives a long limit once, so that the reply grows no faster than the request', () => {
    const allowed_intents = Array.from({ length: 5000 }, (_, index) => `intent-${index}`);
    const input = { mandate: { ...MANDATE, allowed_intents }, actions: Array(5000).fill(ACTION) };
    const result = session(input);
    expect(result.decisions[0].detail.limit).toEqual(allowed_intents);
    expect(result.decisions[1].detail).toEqual({ value: 'buy' });
    expect(JSON.stringify(result).length).toBeLessThan(JSON.stringify(input).length);
  });

  test('names the first wrong action', () => {
    const input = { mandate: MANDATE, actions: [ACTION, { ...ACTION, at: 1n }, {}] };
    expect(() => session(input)).toThrow(expect.objectContaining({ field: 'actions[1].at', code: 'input' }));
  });
});

test.each([
  ['mandate.allowed_intents[1]', 'buy', (list) => checkInput({}, { allowed_intents: list }), check],
  ['actions[1]', ACTION, (list) => ({ mandate: MANDATE, actions: list }), session],
])('a list is read no further than the wrong %s', (field, good, inputWith, judge) => {
  const unread = import.meta.jest.fn();
  const list = Object.defineProperty([good, '', good], 2, { get: unread });
  expect(() => judge(inputWith(list))).toThrow(expect.objectContaining({ field }));
  expect(unread).not.toHaveBeenCalled();
});

describe('input as text', () => {
  const checkText = (from, to) =>
    check(parseInput(Buffer.from(JSON.stringify(checkInput()).replace(from, to))));

  test.each(
    [
      '1.0',
      '12.00',
      '1e3',
      '1E0',
      '-0',
      '0.0',
      '1e-400',
      '1e999',
      '5000.0000000000000001',
      '9007199254740991.4',
      '9007199254740993',
      '9'.repeat(400),
    ].map((text) => [text.slice(0, 24), text]),
  )('an amount of %s is refused by name', (_shown, text) =>
    expect(() => checkText('1200', text)).toThrow(/^action.amount_minor must be a whole number/),
  );

  test('unknown fields may hold anything, and change nothing', () => {
    const extra = '1200,"rate":1.0,"é":[1e3,"\\":1.0"],"__proto__":{"at":1}';
    expect(checkText('1200', extra)).toEqual(check(checkInput()));
  });

  test('a number inside a string is left alone', () => {
    expect(checkText('"intent":"buy"', '"x":1.0,"intent":"é\\":1.0"').detail.value).toBe('é":1.0');
  });

  test.each([
    ['[1.0,?]', 'line 1, column 6'],
    ['[1.]', 'line 1, column 2'],
    ['[01]', 'line 1, column 2'],
    ['{"a":1.0,"a":1}', 'line 1, column 10: duplicate key'],
    [`[${'0,'.repeat(3_000_000)}0]`, 'over 3000000 values'],
  ])('malformed text %# stays malformed', (text, message) => {
    expect(() => parseInput(Buffer.from(text))).toThrow(message);
  });
});

describe('replay', () => {
  const saved = () => JSON.parse(JSON.stringify({ ...sessionInput(), ...session(sessionInput()) }));
  const fieldsOf = (...input) => replay(...input).mismatches.map(({ field }) => field);

  test('finds an untouched session intact', () => {
    expect(replay(saved())).toEqual({
      intact: true,
      covers_mandate: true,
      mismatches: [],
      report: saved().report,
    });
  });

  test.each([
    [(copy) => (copy.actions[0].amount_minor = 1), ['report.fingerprint', 'report.chain']],
    [(copy) => (copy.mandate.valid_until = 9000), ['report.chain']],
    [(copy) => (copy.decisions[1].verdict = 'ALLOW'), ['decisions[1]']],
    [(copy) => (copy.decisions[1].detail.value = 1), ['decisions[1]']],
    [(copy) => copy.decisions.pop(), ['decisions.length']],
    [(copy) => copy.decisions.push(null), ['decisions.length']],
    [(copy) => (copy.report.denied = 0), ['report.denied']],
  ])('notices edit %#', (edit, fields) => {
    const copy = saved();
    edit(copy);
    expect(replay(copy).intact).toBe(false);
    expect(fieldsOf(copy)).toEqual(fields);
  });

  test('a forgery with fresh hashes fails against hashes kept elsewhere', () => {
    const forged = { ...sessionInput(2), ...session(sessionInput(2)) };
    expect(fieldsOf(forged, saved().report)).toEqual(['fingerprint', 'chain']);
  });

  test('says that a fingerprint alone cannot vouch for the mandate', () => {
    const widened = { ...sessionInput(), mandate: { ...MANDATE, valid_until: 9000 } };
    const forged = { ...widened, ...session(widened) };
    const { fingerprint, chain } = saved().report;
    expect(replay(forged, { fingerprint })).toMatchObject({ intact: true, covers_mandate: false });
    expect(replay(forged, { fingerprint, chain })).toMatchObject({ intact: false, covers_mandate: true });
  });

  test('reads times as grpcurl writes them', () => {
    const copy = saved();
    copy.decisions[0].at = '1500';
    copy.decisions[1].at = '1501';
    expect(fieldsOf(copy)).toEqual(['decisions[1]']);
  });

  test('refuses a session without its chain, and one of a newer version', () => {
    expect(() => replay({ ...saved(), report: { ...saved().report, chain: undefined } })).toThrow(
      'report.chain is missing',
    );
    expect(() => replay({ ...saved(), version: 2 })).toThrow('version must be 1');
  });
});

test('the package is imported by its name, and loads no library but zod', () => {
  const script = `import { registerHooks } from 'node:module';
    registerHooks({ resolve(name, context, next) {
      if (!/^(\\.|(driftgate|zod|node:(crypto|util|buffer))$)/.test(name)) throw new Error(name + ' was loaded');
      return next(name, context);
    } });
    const { check } = await import('driftgate');
    console.log(check(${JSON.stringify(checkInput())}).verdict);`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script], {
    cwd: projectPath(),
  });
  expect(output.toString()).toBe('ALLOW\n');
});
