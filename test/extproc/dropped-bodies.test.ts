import { setImmediate as turn } from 'node:timers/promises';
import { DroppedBodies } from '../../src/extproc/dropped-bodies.js';

test('asks for one young collection for each 3 MiB, and never for a full one', async () => {
  const asked = [];
  globalThis.gc = (options) => asked.push(options);
  const dropped = new DroppedBodies();
  for (let n = 0; n < 7; n++) dropped.add(2 ** 20);
  await turn();
  expect(asked).toEqual([{ type: 'minor' }, { type: 'minor' }]);
});
