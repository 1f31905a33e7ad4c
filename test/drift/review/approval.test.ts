import { digestOf } from '../../../src/drift/descriptor.js';
import { applyReviewed } from '../../../src/drift/review/apply-reviewed.js';
import { approve, withdraw } from '../../../src/drift/review/approval.js';
import { compare, isDrift } from '../../../src/drift/review/compare.js';
import { tool } from '../../client/scripted-server.js';

const [v1, v2, v3, other] = [tool('a', '1'), tool('a', '2'), tool('a', '3'), tool('b')];
const statuses = (pins, listing) =>
  compare({ tools: [], ...pins }, listing).map(({ name, status }) => `${name} ${status}`);

test.each([
  [{ tools: [v1, other] }, { tools: [v1, v2, v2] }, ['a approved', 'a drifted', 'b removed']],
  [{ tools: [v1, other] }, { tools: [v1], partial: true }, ['a approved']],
  [{ prompts: [v1], instructions: ['x'] }, { tools: [] }, []],
  [{}, { prompts: [v1], instructions: ['x'] }, []],
  [
    { prompts: [], instructions: [] },
    { prompts: [v1], instructions: [''] },
    ['a unpinned', 'instructions unpinned'],
  ],
  [
    { instructions: ['x', 'y'] },
    { instructions: ['y', 'z'] },
    ['instructions approved', 'instructions drifted'],
  ],
  [{ instructions: ['x'] }, { instructions: [] }, ['instructions removed']],
])('compares %j with %j', (pins, listing, expected) => {
  expect(statuses(pins, listing)).toEqual(expected);
});

test('an approval replaces the variants of its name, or joins them as the newest', () => {
  const approvals = [{ subject: 'tool', value: v2 }];
  expect(approve({ tools: [v1, other] }, approvals)).toEqual({ tools: [v2, other] });
  expect(approve({ tools: [v1, v2] }, approvals, { keepOld: true })).toEqual({ tools: [v2, v1] });
});

test('a withdrawal takes one variant or all, and never starts pinning a kind', () => {
  const pins = { tools: [v1, v2, other] };
  expect(withdraw(pins, [{ subject: 'tool', name: 'a', digest: digestOf(v1) }])).toEqual({
    tools: [v2, other],
  });
  expect(withdraw(pins, [{ subject: 'tool', name: 'a' }])).toEqual({ tools: [other] });
  expect(withdraw(pins, [{ subject: 'prompt', name: 'a' }])).toStrictEqual(pins);
});

describe('applyReviewed', () => {
  const apply = (current, live, options = {}) => {
    const pins = { tools: [v1] };
    const comparisons = compare(pins, { tools: live });
    return applyReviewed(
      { tools: current },
      { pins, comparisons, chosen: new Set(comparisons.filter(isDrift)) },
      options,
    ).tools;
  };

  test('keeps what others approved meanwhile', () => {
    expect(apply([v1, other], [v2])).toEqual([v2, other]);
    expect(apply([v3], [v2], { keepOld: true })).toEqual([v2, v3]);
    expect(apply([v3, v2], [v2])).toEqual([v3, v2]);
  });

  test('refuses to overwrite what others did to the same name', () => {
    expect(() => apply([v3], [v2])).toThrow('someone changed the pins of "a"');
    expect(() => apply([], [v2])).toThrow('someone changed the pins of "a"');
    expect(() => apply([v3], [])).toThrow('someone changed the pins of "a"');
  });

  test('keeps a variant that the server still shows', () => {
    expect(apply([v1], [v1, v2])).toEqual([v2, v1]);
  });
});
