import { setImmediate as nextTurn } from 'node:timers/promises';
import type { JsonScanner } from '../../mcp/json-scanner.js';

/** Scanning no more than this at once keeps other exchanges moving. */
const TURN_BYTES = 256 * 1024;

/** An outline of up to this many nodes takes no memory worth counting. */
export const FREE_NODES = 100;

/** Scans all but the end of a large text in turns. A large outline gets no more turns, lest many pile up. */
export async function scanAhead(scanner: JsonScanner, bytes: Buffer): Promise<void> {
  const isFarFromEnd = () => scanner.position + TURN_BYTES < bytes.length;
  while (isFarFromEnd() && scanner.outlined <= FREE_NODES) {
    const until = scanner.position + TURN_BYTES;
    // It stops short at the end of the value, or at a token that the bytes don't finish.
    if (scanner.advance(bytes, false, until) || scanner.position < until) return;
    if (isFarFromEnd()) await nextTurn();
  }
}
