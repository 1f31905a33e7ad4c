import { OpenStreams } from '../../src/extproc/open-streams.js';

test('holds exactly the streams that are open, as slots are used again', () => {
  const streams = new OpenStreams();
  const open = (name) => streams.add((close) => ({ name, close }));
  const names = () => streams.all().map(({ name }) => name);

  const [a, b, c] = ['a', 'b', 'c'].map(open);
  b.close();
  expect([names(), streams.size]).toEqual([['a', 'c'], 2]);
  const [d, e] = ['d', 'e'].map(open);
  a.close();
  expect([names(), streams.size]).toEqual([['d', 'c', 'e'], 3]);
  for (const stream of [c, d, e]) stream.close();
  expect([names(), streams.size]).toEqual([[], 0]);
});
