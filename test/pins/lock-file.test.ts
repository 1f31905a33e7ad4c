import * as fc from 'fast-check';
import { PinSet } from '../../src/drift/pin-set.js';
import { parseLockBytes, serialiseLock } from '../../src/pins/lock-file.js';
import { tool } from '../client/scripted-server.js';
import { runs } from '../support/properties.js';

const parse = (text) => parseLockBytes(Buffer.from(text), 'a.lock.json');
const approvals = {
  tools: [tool('b', 'new'), tool('a'), tool('b', 'old')],
  prompts: [{ name: 'p' }],
  instructions: ['Hi.'],
};
const text = serialiseLock(approvals);

test('sorts by name, and keeps the order of variants and of keys', () => {
  const unsorted = { name: 'c', inputSchema: { properties: { to: {}, amount: {} } }, description: 'x' };
  const { tools } = parse(serialiseLock({ tools: [unsorted, ...approvals.tools, tool('a')] }));
  expect(JSON.stringify(tools)).toBe(
    JSON.stringify([tool('a'), tool('b', 'new'), tool('b', 'old'), unsorted]),
  );
});

test('pins the absence of prompts and instructions', () => {
  expect(parse(serialiseLock({ tools: [] }))).toEqual({ tools: [], prompts: [], instructions: [] });
});

test('marks optional names, which a list may lack', () => {
  const optional = [
    { subject: 'tool', name: 'a' },
    { subject: 'prompt', name: 'gone' },
  ];
  const written = serialiseLock({ ...approvals, optional });
  expect(parse(written).optional).toEqual([optional[0]]);
  expect(new PinSet(parse(written)).tools.missingFrom(new Set())).toEqual(['b']);
  expect(() => parse(written.replace('true', '"yes"'))).toThrow('tools[0].optional: must be true or false');
});

test('spells out hidden characters, and leaves readable ones', () => {
  const written = serialiseLock({ tools: [tool('a', 'é字\u202e\u{E0041}\u009b')] });
  expect(written).toContain('"é字\\u202e\\udb40\\udc41\\u009b"');
});

test('gives back whatever was approved', async () => {
  const descriptor = fc.record({
    name: fc.oneof(fc.string({ unit: 'binary' }), fc.constant('__proto__')),
    x: fc.jsonValue({ stringUnit: 'binary' }),
  });
  await fc.assert(
    fc.property(fc.uniqueArray(descriptor, { selector: ({ name }) => name }), (tools) => {
      const written = serialiseLock({ tools });
      expect(new PinSet(parse(written)).digest).toBe(
        new PinSet({ tools, prompts: [], instructions: [] }).digest,
      );
      expect(serialiseLock(parse(written))).toBe(written);
    }),
    runs(100),
  );
});

test('reads the same after an editor or a formatter saved it', () => {
  expect(parse(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(parse(text));
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  expect(parse(JSON.stringify(JSON.parse(text), reversed))).toEqual(parse(text));
});

test.each([
  ['a hand edit', text.replace('"old"', '"older"'), "tools[2] (b): the descriptor doesn't match its digest"],
  ['edited instructions', text.replace('Hi.', 'Ho.'), "instructions[0]: the text doesn't match its digest"],
  [
    'a merge conflict',
    text.replace('  "prompts"', '<<<<<<< HEAD\n  "prompts"'),
    'line 9: an unresolved merge conflict',
  ],
  ['a section that a merge doubled', text.replace('"prompts"', '"tools"'), /line \d+, column \d+: .*"tools"/],
  ['a cut-off file', text.slice(0, 200), /line \d+, column \d+/],
  ['a newer version', text.replace(': 1,', ': 2,'), 'lockVersion: 2 is newer'],
  ['a saved list', '{"tools":[]}', 'not a lock file'],
  ['a missing section', '{"lockVersion":1,"tools":[],"prompts":[]}', 'instructions: must be an array'],
  ['a misspelt section', text.replace('"prompts"', '"promts"'), 'unknown key "promts"'],
  [
    'a nameless descriptor',
    text.replace('"name": "p"', '"title": "p"'),
    'prompts[0].descriptor: must be an object',
  ],
])('refuses %s', (_, damaged, cause) => {
  expect(() => parse(damaged)).toThrow(/^a\.lock\.json: /);
  expect(() => parse(damaged)).toThrow(cause);
});
