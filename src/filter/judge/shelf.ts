import { startsWith } from '../../mcp/json-bytes.js';
import type { LocalList } from './local-list.js';

/** Lists differ by user and by page. Each one here costs a comparison, which mostly ends within a few bytes. */
const MAX_REPEATED_LISTS = 32;
/** Few, so that a server whose lists never repeat neither fills the memo nor pushes out those that do. */
const MAX_LISTS_ON_TRIAL = 4;

/** The lists of one kind that were judged against one set of pins. */
export class Shelf {
  lastUsed: LocalList | undefined;
  footprint = 0;
  /** Stands for the shelf where that must not be kept alive. */
  readonly token = Symbol();
  /** Oldest first. Arrays, as the dead tables of a Set would keep dropped lists until a full collection. */
  private readonly repeated: LocalList[] = [];
  private readonly onTrial: LocalList[] = [];

  /** A JSON array ends itself, so a remembered one that begins at `start` is the whole value there. */
  find(bytes: Buffer, start: number): LocalList | undefined {
    const { lastUsed, repeated, onTrial } = this;
    const isThere = (list: LocalList) => startsWith(bytes, start, list.text);
    const list =
      lastUsed && isThere(lastUsed)
        ? lastUsed
        : [...repeated, ...onTrial].find((other) => other !== lastUsed && isThere(other));
    if (!list) return undefined;
    if (onTrial.includes(list)) {
      onTrial.splice(onTrial.indexOf(list), 1);
      if (repeated.push(list) > MAX_REPEATED_LISTS) this.dropOldest(repeated);
    }
    return (this.lastUsed = list);
  }

  /** Drops other lists as needed to stay within `maxBytes`. */
  keep(list: LocalList, maxBytes: number): void {
    if (list.footprint > maxBytes) return;
    if (this.onTrial.length === MAX_LISTS_ON_TRIAL) this.dropOldest(this.onTrial);
    while (this.footprint + list.footprint > maxBytes) {
      this.dropOldest(this.onTrial.length > 0 ? this.onTrial : this.repeated);
    }
    this.onTrial.push(list);
    this.footprint += list.footprint;
    this.lastUsed = list;
  }

  clear(): void {
    this.repeated.length = this.onTrial.length = this.footprint = 0;
    this.lastUsed = undefined;
  }

  private dropOldest(lists: LocalList[]): void {
    this.footprint -= (lists.shift() as LocalList).footprint;
  }
}
