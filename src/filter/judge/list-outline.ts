import { startsWith } from '../../mcp/json-bytes.js';
import { JsonScanner, type JsonNode } from '../../mcp/json-scanner.js';
import type { JudgedItem, LocalList } from './local-list.js';

export interface ListOutline {
  readonly root: JsonNode;
  /** By index, the entries that have the very bytes of one in the earlier list. */
  readonly known: readonly (JudgedItem | undefined)[];
}

/**
 * Outlines the array that `bytes` begin with, or gives undefined if it doesn't end there. A new list mostly repeats
 * the one before it, and comparing an entry is many times cheaper than scanning it.
 */
export function outlineList(
  bytes: Buffer,
  maxDepth: number,
  earlier: LocalList | undefined,
): ListOutline | undefined {
  const known: JudgedItem[] = [];
  let expected = 0;
  let misses = 0;

  const scanner = new JsonScanner(maxDepth, ({ start }, [list]) => {
    if (!list) return true;
    if (!earlier) return false;
    // As if the entries that were missed had been changed, or added; or as if one had been removed.
    for (const index of [expected + misses, misses > 0 ? expected : expected + 1]) {
      const node = earlier.nodes[index];
      if (!node || !startsWith(bytes, start, earlier.text, node.start, node.end)) continue;
      known[(list.children as JsonNode[]).length - 1] = earlier.items[index] as JudgedItem;
      [expected, misses] = [index + 1, 0];
      return start + node.end - node.start;
    }
    misses++;
    return false;
  });
  return scanner.advance(bytes, false) ? { root: scanner.root as JsonNode, known } : undefined;
}
