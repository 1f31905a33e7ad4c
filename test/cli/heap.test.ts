import { readFileSync } from 'node:fs';
import { HEAP_FLAGS } from '../../src/cli/service/heap.js';
import { startService } from '../support/gateway.js';

describe('serve', () => {
  test.each([
    ['starts again with its heap flags', '', HEAP_FLAGS],
    ['leaves the heap to a user who sized it', '--max-semi-space-size=16', []],
  ])('%s', async (_name, NODE_OPTIONS, flags) => {
    const service = await startService({ env: { NODE_OPTIONS } });
    const args = readFileSync(`/proc/${service.pid}/cmdline`, 'utf8').split('\0');
    await service.stop();
    expect(args.filter((arg) => HEAP_FLAGS.includes(arg))).toEqual(flags);
  });
});
