import { LRUCache } from 'lru-cache';
import { startsWith } from '../../mcp/json-bytes.js';
import type { JudgedItem, LocalList } from './local-list.js';

const MAX_LIST_BYTES = 24 * 1024 * 1024;
const MAX_ITEM_BYTES = 16 * 1024 * 1024;
/** Lists differ by user and by page. Each one here costs a comparison, which mostly ends within a few bytes. */
const MAX_LISTS_PER_SHELF = 32;

/** The lists of one kind that were judged against one set of pins, the oldest first. */
export type Shelf = Set<LocalList>;

/**
 * Remembers verdicts by the very bytes that they were given for, within one bound for all assets. A server sends
 * the same list again and again; and where a list is new, most of its descriptors are not.
 */
export class Memo {
  private readonly lists = new LRUCache<LocalList, Shelf>({
    maxSize: MAX_LIST_BYTES,
    sizeCalculation: (_, list) => list.footprint,
    dispose: (shelf, list) => shelf.delete(list),
  });

  private readonly items = new LRUCache<string, { item: JudgedItem; shelf: WeakRef<Shelf> }>({
    maxSize: MAX_ITEM_BYTES,
    sizeCalculation: ({ item }, text) => text.length + item.footprint,
  });

  /** A JSON array ends itself, so a remembered one that begins at `start` is the whole value there. */
  listAt(shelf: Shelf, bytes: Buffer, start: number): LocalList | undefined {
    for (const list of shelf) {
      if (!startsWith(bytes, start, list.text)) continue;
      this.lists.get(list);
      return list;
    }
    return undefined;
  }

  keepList(shelf: Shelf, list: LocalList): void {
    const [oldest] = shelf;
    if (oldest && shelf.size >= MAX_LISTS_PER_SHELF) this.lists.delete(oldest);
    if (this.lists.set(list, shelf).has(list)) shelf.add(list);
  }

  item(shelf: Shelf, bytes: Buffer, judge: () => JudgedItem): JudgedItem {
    const text = bytes.toString('latin1');
    const known = this.items.get(text);
    if (known?.shelf.deref() === shelf) return known.item;
    const item = judge();
    this.items.set(text, { item, shelf: new WeakRef(shelf) });
    return item;
  }

  drop(shelf: Shelf): void {
    for (const list of shelf) this.lists.delete(list);
  }
}
