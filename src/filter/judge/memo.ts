import { LRUCache } from 'lru-cache';
import type { JudgedItem, LocalList } from './local-list.js';
import type { Shelf } from './shelf.js';

export const MAX_LIST_BYTES = 24 * 1024 * 1024;
const MAX_ITEM_BYTES = 6 * 1024 * 1024;
const DIGEST_MARKS = 16_384;

/**
 * Remembers verdicts by the very bytes that they were given for, within one bound for all assets. A server sends
 * the same list again and again; and where a list is new, most of its descriptors are not.
 */
export class Memo {
  private readonly shelves = new LRUCache<Shelf, number>({
    maxSize: MAX_LIST_BYTES,
    sizeCalculation: (footprint) => footprint,
    noDisposeOnSet: true,
    dispose: (_, shelf) => shelf.clear(),
  });

  private readonly items = new LRUCache<string, { item: JudgedItem; shelf: symbol }>({
    maxSize: MAX_ITEM_BYTES,
    sizeCalculation: ({ item }, text) => text.length + item.footprint,
  });

  /** The first bits of recent digests. A wrong match only keeps a verdict that need not be kept. */
  private readonly digestMarks = new Int32Array(DIGEST_MARKS);

  listAt(shelf: Shelf, bytes: Buffer, start: number): LocalList | undefined {
    this.shelves.get(shelf);
    return shelf.find(bytes, start);
  }

  keepList(shelf: Shelf, list: LocalList): void {
    shelf.keep(list, MAX_LIST_BYTES);
    if (shelf.footprint > 0) this.shelves.set(shelf, shelf.footprint);
  }

  item(shelf: Shelf, bytes: Buffer, judge: () => JudgedItem): JudgedItem {
    const text = bytes.toString('latin1');
    const known = this.items.get(text);
    if (known?.shelf === shelf.token) return known.item;
    const item = judge();
    if (this.mayComeAgain(item)) this.items.set(text, { item, shelf: shelf.token });
    return item;
  }

  drop(shelf: Shelf): void {
    this.shelves.delete(shelf);
  }

  /** An unapproved descriptor must come twice, so that those that never repeat die young and push out no others. */
  private mayComeAgain({ verdict }: JudgedItem): boolean {
    if (!verdict || verdict.status === 'approved') return true;
    const mark = parseInt(verdict.digest.slice(0, 7), 16);
    const earlier = this.digestMarks[mark % DIGEST_MARKS];
    this.digestMarks[mark % DIGEST_MARKS] = mark;
    return earlier === mark;
  }
}
