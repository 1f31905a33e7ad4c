import { MAX_LIST_BYTES, Memo } from '../../src/filter/judge/memo.js';
import { Shelf } from '../../src/filter/judge/shelf.js';

let memo, shelf;
beforeEach(() => {
  memo = new Memo();
  shelf = new Shelf();
});

const textOf = (name) => Buffer.from(JSON.stringify([name]));
const keep = (name, footprint = 100, where = shelf) =>
  memo.keepList(where, { text: textOf(name), footprint });
const has = (name, where = shelf) => memo.listAt(where, textOf(name), 0) !== undefined;

describe('lists', () => {
  test('one is found only by all its bytes, and only on its own shelf', () => {
    keep('abc');
    expect([has('abc'), has('abd'), has('ab'), has('abc', new Shelf())]).toEqual([true, false, false, false]);
  });

  test('those that never repeat take little room, and push out none that does', () => {
    keep('steady');
    has('steady');
    for (let n = 0; n < 1000; n++) keep(n);
    expect(shelf.footprint).toBe(500);
    expect([has('steady'), has(0), has(999)]).toEqual([true, false, true]);
  });

  test('only the last 32 that repeated are kept', () => {
    const names = Array.from({ length: 40 }, (_, n) => n);
    for (const name of names) {
      keep(name);
      has(name);
    }
    expect(names.filter((name) => has(name))).toEqual(names.slice(8));
    expect(shelf.footprint).toBe(3200);
  });

  test('one shelf stays within the bound, and a list over it displaces nothing', () => {
    for (const name of ['a', 'b', 'c']) {
      keep(name, MAX_LIST_BYTES / 2);
      has(name);
    }
    keep('huge', MAX_LIST_BYTES + 1);
    expect(['a', 'b', 'c', 'huge'].filter((name) => has(name))).toEqual(['b', 'c']);
  });

  test('all shelves share the bound, and the one unused for longest is emptied', () => {
    const shelves = [new Shelf(), new Shelf(), new Shelf()];
    const third = MAX_LIST_BYTES / 3;
    for (const each of shelves) keep('a', third, each);
    has('a', shelves[0]);
    keep('b', third, shelves[2]);
    expect(shelves.map(({ footprint }) => footprint)).toEqual([third, 0, 2 * third]);
    expect(shelves.map((each) => has('a', each))).toEqual([true, false, true]);
  });

  test('a dropped shelf is emptied', () => {
    keep('a');
    memo.drop(shelf);
    expect([has('a'), shelf.footprint, shelf.lastUsed]).toEqual([false, 0, undefined]);
  });
});

describe('descriptors', () => {
  function timesJudged(status, shelves) {
    let times = 0;
    const judge = () => (times++, { verdict: { status, digest: 'c0ffee12' }, footprint: 100 });
    for (const each of shelves) memo.item(each, Buffer.from('{"name":"a"}'), judge);
    return times;
  }

  test.each([
    ['approved', 1],
    ['drifted', 2],
  ])('one that is %s and keeps coming is judged %i time(s)', (status, times) => {
    expect(timesJudged(status, Array(5).fill(shelf))).toBe(times);
  });

  test('a verdict under other pins is not used', () => {
    expect(timesJudged('approved', [shelf, new Shelf()])).toBe(2);
  });
});
