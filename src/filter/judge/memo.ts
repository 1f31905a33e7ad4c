import { LRUCache } from 'lru-cache';
import { startsWith } from '../../mcp/json-bytes.js';
import type { JudgedItem, LocalList } from './local-list.js';

const MAX_LIST_BYTES = 24 * 1024 * 1024;
const MAX_ITEM_BYTES = 6 * 1024 * 1024;
/** Lists differ by user and by page. Each one here costs a comparison, which mostly ends within a few bytes. */
const MAX_REPEATED_LISTS = 32;
/** Few, so that a server whose lists never repeat neither fills the memo nor pushes out those that do. */
const MAX_LISTS_ON_TRIAL = 4;

/** The lists of one kind that were judged against one set of pins. Each set has the oldest first. */
export class Shelf {
  readonly repeated = new Set<LocalList>();
  readonly onTrial = new Set<LocalList>();
  lastUsed: LocalList | undefined;
  /** Stands for the shelf where that must not be kept alive. */
  readonly token = Symbol();

  remove(list: LocalList): void {
    this.repeated.delete(list);
    this.onTrial.delete(list);
    if (this.lastUsed === list) this.lastUsed = undefined;
  }
}

/**
 * Remembers verdicts by the very bytes that they were given for, within one bound for all assets. A server sends
 * the same list again and again; and where a list is new, most of its descriptors are not.
 */
export class Memo {
  private readonly lists = new LRUCache<LocalList, Shelf>({
    maxSize: MAX_LIST_BYTES,
    sizeCalculation: (_, list) => list.footprint,
    dispose: (shelf, list) => shelf.remove(list),
  });

  private readonly items = new LRUCache<string, { item: JudgedItem; shelf: symbol }>({
    maxSize: MAX_ITEM_BYTES,
    sizeCalculation: ({ item }, text) => text.length + item.footprint,
  });

  /** A JSON array ends itself, so a remembered one that begins at `start` is the whole value there. */
  listAt(shelf: Shelf, bytes: Buffer, start: number): LocalList | undefined {
    const { lastUsed } = shelf;
    const isThere = (list: LocalList) => startsWith(bytes, start, list.text);
    const list =
      lastUsed && isThere(lastUsed)
        ? lastUsed
        : [...shelf.repeated, ...shelf.onTrial].find((other) => other !== lastUsed && isThere(other));
    if (!list) return undefined;
    if (shelf.onTrial.delete(list)) this.shelve(list, shelf.repeated, MAX_REPEATED_LISTS);
    this.lists.get(list);
    return (shelf.lastUsed = list);
  }

  keepList(shelf: Shelf, list: LocalList): void {
    if (!this.lists.set(list, shelf).has(list)) return;
    this.shelve(list, shelf.onTrial, MAX_LISTS_ON_TRIAL);
    shelf.lastUsed = list;
  }

  item(shelf: Shelf, bytes: Buffer, judge: () => JudgedItem): JudgedItem {
    const text = bytes.toString('latin1');
    const known = this.items.get(text);
    if (known?.shelf === shelf.token) return known.item;
    const item = judge();
    this.items.set(text, { item, shelf: shelf.token });
    return item;
  }

  drop(shelf: Shelf): void {
    for (const list of [...shelf.repeated, ...shelf.onTrial]) this.lists.delete(list);
  }

  private shelve(list: LocalList, among: Set<LocalList>, most: number): void {
    const [oldest] = among.add(list);
    if (oldest && among.size > most) this.lists.delete(oldest);
  }
}
