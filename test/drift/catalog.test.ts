import { readFileSync } from 'node:fs';
import { Catalog } from '../../src/drift/catalog.js';
import { contractHash } from '../../src/drift/descriptor.js';
import { treatmentOf } from '../../src/drift/treatment.js';
import { sharedPath } from '../support/paths.js';
import { describeWithShared } from '../support/requirements.js';

const inputSchema = { type: 'object', properties: { a: { type: 'string' }, b: {} }, required: ['a', 'b'] };
const approved = { name: 'find', description: 'Finds.', inputSchema };
const withSchema = (extra) => ({ inputSchema: { ...inputSchema, ...extra } });
const classify = (edit, pinned = [approved]) =>
  new Catalog('tool', pinned).classify({ ...approved, ...edit });

test.each([
  ['nothing', {}, 'approved', []],
  ['a title', { title: 'Find' }, 'equivalent', ['metadata_changed']],
  ['$comment', withSchema({ $comment: 'x', $id: 'y', $schema: 'z' }), 'equivalent', ['metadata_changed']],
  ['closing the object', withSchema({ additionalProperties: false }), 'equivalent', ['metadata_changed']],
  ['the order of required', withSchema({ required: ['b', 'a'] }), 'equivalent', ['metadata_changed']],
  ['opening the object', withSchema({ additionalProperties: true }), 'drifted', ['input_schema_changed']],
  ['whitespace', { description: 'Finds. ' }, 'drifted', ['description_changed']],
  ['empty annotations', { annotations: {} }, 'drifted', ['annotation_changed']],
  ['a null output schema', { outputSchema: null }, 'drifted', ['output_schema_changed']],
  ['the case of the name', { name: 'Find' }, 'unpinned', []],
  ['an inherited name', { name: 'constructor' }, 'unpinned', []],
])('a change of %s', (_, edit, status, changes) => {
  expect(classify(edit)).toMatchObject({ status, changes });
  const sameContract = contractHash('tool', { ...approved, ...edit }) === contractHash('tool', approved);
  expect(sameContract).toBe(status === 'approved' || status === 'equivalent');
});

test.each(['const', 'default', 'properties', '$defs', 'x-vendor', '__proto__'])(
  'an ignored keyword counts under %s',
  (keyword) => {
    const schema = (text) => ({ inputSchema: JSON.parse(`{"${keyword}":{"$comment":"${text}"}}`) });
    expect(classify(schema('new'), [{ ...approved, ...schema('old') }]).status).toBe('drifted');
  },
);

test('any variant is approved, and drift is measured from the nearest', () => {
  const next = { ...approved, description: 'Next.', annotations: {} };
  expect(classify(next, [approved, next]).status).toBe('approved');
  expect(classify({ ...next, description: 'Other.' }, [approved, next])).toMatchObject({
    changes: ['description_changed'],
    approved: { descriptor: next },
  });
});

test('the strictest action that applies wins', () => {
  const rules = { onDrift: { annotation_changed: 'restore' }, allowAddedTools: false };
  expect(treatmentOf(classify({ annotations: {} }), rules)).toBe('restore');
  expect(treatmentOf(classify({ annotations: {}, description: '' }), rules)).toBe('strip');
});

describeWithShared('corpus')('real releases', () => {
  const read = (file) => JSON.parse(readFileSync(sharedPath('corpus', file), 'utf8'));

  test('get the expected verdicts', () => {
    for (const { server, from, to, ...expected } of read('expected-drift.json')) {
      const catalog = new Catalog('tool', read(`${server}/${from}.tools.json`).tools);
      const verdicts = read(`${server}/${to}.tools.json`).tools.map((tool) => catalog.classify(tool));
      const having = (status) => verdicts.filter((verdict) => verdict.status === status);
      const names = (status) => having(status).map(({ name }) => name);
      expect(names('approved').sort()).toEqual(expected.unchanged.sort());
      expect(names('equivalent').sort()).toEqual(expected.equivalent.sort());
      expect(names('unpinned').sort()).toEqual(expected.added.sort());
      expect(Object.fromEntries(having('drifted').map((v) => [v.name, v.changes]))).toEqual(expected.changed);
      expect(catalog.missingFrom(new Set(verdicts.map((v) => v.name))).sort()).toEqual(
        expected.removed.sort(),
      );
    }
  });
});
