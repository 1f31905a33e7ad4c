import { compare } from '../../../src/drift/review/compare.js';
import { review } from '../../../src/drift/review/review.js';
import { factorChanges } from '../../../src/drift/review/shared-changes.js';
import { tool } from '../../client/scripted-server.js';
import { releasePairs, toolsOf } from '../../support/corpus.js';
import { describeWithShared } from '../../support/requirements.js';

const factor = (pins, tools) =>
  factorChanges(compare({ tools: pins }, { tools }).map((entry) => review(entry)));

test.each([
  ['Get User', true],
  ['user', true],
  ['Get every user', false],
  ['Get\u200bUser', false],
  ['Get\nUser', false],
  [`Get${' '.repeat(50)}User`, false],
])('the title %j only echoes get_user: %s', (title, isEcho) => {
  const pins = [tool('get_user'), tool('get_a'), tool('get_b')];
  const { own } = factor(
    pins,
    pins.map((pin, index) => ({ ...pin, title: index === 0 ? title : pin.name })),
  );
  expect([...own.values()][0].map(({ after }) => after)).toEqual(isEcho ? [] : [title]);
});

describeWithShared('corpus')('on real upgrades', () => {
  test('each change of each tool is told exactly once', () => {
    for (const { server, from, to } of releasePairs()) {
      const { shared, own } = factor(toolsOf(server, from), toolsOf(server, to));
      for (const [entry, details] of own) {
        const told = [
          ...details,
          ...shared.flatMap((group) => (group.entries.includes(entry) ? group.details : [])),
        ];
        const pointers = (changes) => changes.map(({ pointer }) => pointer).sort();
        expect(pointers(told)).toEqual(pointers(entry.details));
        expect(entry.details).toEqual(
          expect.arrayContaining(told.filter(({ summary }) => !summary.endsWith('the name'))),
        );
      }
    }
  });
});
