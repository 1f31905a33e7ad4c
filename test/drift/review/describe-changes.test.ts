import * as fc from 'fast-check';
import { Catalog } from '../../../src/drift/catalog.js';
import { describeChanges } from '../../../src/drift/review/describe-changes.js';
import { diffWords } from '../../../src/drift/review/word-diff.js';
import { runs } from '../../support/properties.js';

const told = (before, after, subject = 'tool') =>
  describeChanges(subject, { name: 't', ...before }, { name: 't', ...after }).map(
    ({ impact, pointer, summary }) => `${impact} ${pointer}: ${summary}`,
  );
const input = (schema) => ({ inputSchema: schema });
const argument = (schema) => input({ properties: { a: schema } });

test.each([
  [
    { description: 'a b' },
    { description: 'a  b\n' },
    'cosmetic /description: description changed, whitespace only',
  ],
  [{ description: 'a b' }, { description: 'a \ufeffb' }, 'structural /description: description changed'],
  [
    input({}),
    input({ properties: { 'a/b': {} }, required: ['a/b'] }),
    'structural /inputSchema/properties/a~1b: new required argument',
  ],
  [input({}), argument({}), 'structural /inputSchema/properties/a: new optional argument'],
  [argument({}), input({ properties: {} }), 'structural /inputSchema/properties/a: argument removed'],
  [input({}), input({ required: ['a'] }), 'structural /inputSchema/required: argument "a" is now required'],
  [
    input({ required: ['a', 'b'] }),
    input({ required: ['b', 'a'] }),
    'cosmetic /inputSchema/required: required reordered',
  ],
  [
    argument({ enum: [1] }),
    argument({ enum: [1, 2] }),
    'structural /inputSchema/properties/a/enum: enum widened',
  ],
  [
    argument({ enum: [1, 2] }),
    argument({ enum: [2] }),
    'structural /inputSchema/properties/a/enum: enum narrowed',
  ],
  [
    argument({ maximum: 5 }),
    argument({ maximum: 9 }),
    'structural /inputSchema/properties/a/maximum: maximum raised',
  ],
  [
    argument({ const: 'a b' }),
    argument({ const: 'a  b' }),
    'structural /inputSchema/properties/a/const: const changed',
  ],
  [
    argument({}),
    argument({ 'x-mcp-header': 'A' }),
    'structural /inputSchema/properties/a/x-mcp-header: now copied into an HTTP header',
  ],
  [
    input({ anyOf: [{}, { type: 'null' }] }),
    input({ anyOf: [{}, { type: 'string' }] }),
    'structural /inputSchema/anyOf/1/type: type changed',
  ],
  [
    argument({ type: 'object', description: 'A.', required: ['b'] }),
    argument({ description: 'A.', anyOf: [{ type: 'null' }, { type: 'object', required: ['b'] }] }),
    'structural /inputSchema/properties/a/anyOf: now also accepts',
  ],
  [input({ $schema: 'a' }), input({ $schema: 'b' }), 'cosmetic /inputSchema/$schema: $schema changed'],
  [
    input({}),
    input({ properties: { $schema: {} } }),
    'structural /inputSchema/properties/$schema: new optional argument',
  ],
  [
    input({}),
    input(JSON.parse('{"properties":{"__proto__":{}}}')),
    'structural /inputSchema/properties/__proto__: new optional argument',
  ],
  [{ annotations: { readOnlyHint: true } }, {}, 'structural /annotations/readOnlyHint: no longer read-only'],
  [
    {},
    { annotations: { destructiveHint: true } },
    'cosmetic /annotations/destructiveHint: destructiveHint added, same as the default',
  ],
  [{ title: 'A' }, { title: 'B' }, 'cosmetic /title: title changed'],
])('%j to %j is %s', (before, after, expected) => {
  expect(told(before, after)).toEqual([expected]);
});

test('a schema that moves into an anyOf hides no change on the way', () => {
  const after = argument({
    title: 'New',
    anyOf: [{ type: 'string', description: 'New.' }, { type: 'null' }],
  });
  expect(told(argument({ type: 'string', maxLength: 3 }), after)).toEqual([
    'structural /inputSchema/properties/a/anyOf/0/description: description added',
    'structural /inputSchema/properties/a/anyOf: now also accepts',
    'structural /inputSchema/properties/a/anyOf/0/maxLength: maxLength removed',
    'structural /inputSchema/properties/a/title: title added',
  ]);
});

test('puts the riskiest first', () => {
  const before = { title: 'A', ...input({ properties: { gone: {} } }), annotations: { readOnlyHint: true } };
  expect(told(before, { title: 'B', ...input({}), annotations: {} })).toEqual([
    'structural /annotations/readOnlyHint: no longer read-only',
    'structural /inputSchema/properties/gone: argument removed',
    'cosmetic /title: title changed',
  ]);
});

test("matches a prompt's arguments by name", () => {
  expect(
    told(
      { arguments: [{ name: 'a' }] },
      { arguments: [{ name: 'b', required: true }, { name: 'a' }] },
      'prompt',
    ),
  ).toEqual(['structural /arguments/0: new required argument']);
});

test('tells every change of any descriptor, and shows all new text', async () => {
  const keys = [
    'properties',
    'required',
    'enum',
    'anyOf',
    'type',
    'items',
    'description',
    'title',
    'name',
    'readOnlyHint',
    'additionalProperties',
    '$comment',
    '$defs',
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(true, false, null, 1, 'title', 'MARK'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...keys), tie('value'), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const field = fc.constantFrom(
    'inputSchema',
    'inputSchema',
    'annotations',
    'arguments',
    'description',
    '_meta',
  );
  await fc.assert(
    fc.property(fc.constantFrom('tool', 'prompt'), field, value, value, (subject, key, a, b) => {
      const [before, after] = [a, b].map((inner) => ({ name: 't', [key]: inner }));
      const changes = describeChanges(subject, before, after);
      const { status } = new Catalog(subject, [before]).classify(after);
      expect(changes.length > 0).toBe(status !== 'approved');
      if (status === 'equivalent')
        expect(changes.filter(({ impact }) => impact === 'structural')).toEqual([]);
      const has = (inner) => JSON.stringify(inner).includes('MARK');
      if (has(b) && !has(a)) expect(has(changes)).toBe(true);
    }),
    runs(5000),
  );
});

describe('diffWords', () => {
  const without = (segments, dropped) =>
    segments.map(({ kind, text }) => (kind === dropped ? '' : text)).join('');

  test('joins neighbouring words into a phrase', () => {
    expect(diffWords('Looks up one account.', 'Looks up every secret.')).toEqual([
      { kind: 'same', text: 'Looks up ' },
      { kind: 'removed', text: 'one account' },
      { kind: 'added', text: 'every secret' },
      { kind: 'same', text: '.' },
    ]);
  });

  test('loses nothing of either text', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'bc', ' ', '\n', '.', '😀', '\ud800') });
    await fc.assert(
      fc.property(text, text, (before, after) => {
        const segments = diffWords(before, after);
        expect([without(segments, 'added'), without(segments, 'removed')]).toEqual([before, after]);
      }),
      runs(500),
    );
  });

  test('compares a long text by line, and replaces huge unlike ones whole', () => {
    const lines = 'one two three\n'.repeat(10_000);
    expect(diffWords(lines, `${lines}more`).map(({ kind }) => kind)).toEqual(['same', 'added']);
    expect(diffWords('a\n'.repeat(1e6), 'b\n'.repeat(1e6)).map(({ kind }) => kind)).toEqual([
      'removed',
      'added',
    ]);
  });
});
