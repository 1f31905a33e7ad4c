import { ByteBudget, HeldBytes } from '../../src/filter/body/held-bytes.js';

test('bodies that declare more than they send take memory in proportion to the budget', () => {
  const [total, chunk] = [2 ** 22, Buffer.alloc(2 ** 14)];
  const budget = new ByteBudget(total);
  let room = 0;
  for (let sent = 0; sent < total; sent += 2 * chunk.length) {
    const held = new HeldBytes(budget, total, total);
    held.add(chunk);
    held.add(chunk);
    room += held.view().buffer.byteLength;
  }
  expect(room).toBeLessThanOrEqual(2 * total);
});
