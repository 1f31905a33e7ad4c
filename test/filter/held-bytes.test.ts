import { ByteBudget, HeldBytes } from '../../src/filter/body/held-bytes.js';

const CHUNK_BYTES = 10_000;
const CHUNKS = Array.from({ length: 100 }, (_, n) => Buffer.alloc(CHUNK_BYTES, n));
const WHOLE = Buffer.concat(CHUNKS);
const MAX_BYTES = 2 ** 25;

test.each([
  ['no', undefined, 8],
  ['the true', WHOLE.length, 3],
  ['too short a', 3 * CHUNK_BYTES, 8],
  ['too long a', MAX_BYTES, 3],
])('with %s declared length, the bytes are kept with few moves and in proportion', (_, declared, moves) => {
  const held = new HeldBytes(new ByteBudget(MAX_BYTES), MAX_BYTES, declared);
  const rooms = new Set();
  for (const chunk of CHUNKS) {
    held.add(chunk);
    const { buffer, length } = held.view();
    rooms.add(buffer);
    expect(buffer.byteLength).toBeLessThanOrEqual(8 * length);
  }
  expect(held.view().equals(WHOLE)).toBe(true);
  expect(rooms.size).toBeLessThanOrEqual(moves);
});
