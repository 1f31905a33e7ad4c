import { stopAll } from '../../src/base/stop-all.js';

test('stops every part, last first, and then reports the first failure', async () => {
  const stopped = [];
  const part = (name, fails) => async () => {
    stopped.push(name);
    if (fails) throw new Error(`${name} failed`);
  };
  await expect(stopAll([part('a'), part('b', true), part('c', true)])).rejects.toThrow('c failed');
  expect(stopped).toEqual(['c', 'b', 'a']);
});
