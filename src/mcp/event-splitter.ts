import { COLON, CR, LF } from './json-bytes.js';

/**
 * Finds where an event stream can be cut: before an event, after the blank line that ends it, and after a
 * comment between events, so that a heartbeat never waits. It keeps no bytes.
 */
export class EventSplitter {
  private inEvent = false;
  private lineStart: number | undefined;
  /** The last chunk ended in a CR, so an LF now belongs to the same line end. */
  private afterCr = false;

  get isBetweenEvents(): boolean {
    return !this.inEvent && this.lineStart === undefined;
  }

  /** The offsets in this chunk at which a piece ends. */
  *cuts(chunk: Buffer): Generator<number> {
    if (chunk.length === 0) return;
    let at = this.afterCr && chunk[0] === LF ? 1 : 0;
    this.afterCr = chunk[chunk.length - 1] === CR;
    let lastCut = 0;
    const findLineEnd = lineEndFinder(chunk);
    while (at < chunk.length) {
      let lineEnd = at;
      if (chunk[at] !== LF && chunk[at] !== CR) {
        if (this.isBetweenEvents && lastCut < at) yield (lastCut = at);
        this.lineStart ??= chunk[at];
        lineEnd = findLineEnd(at);
        if (lineEnd === chunk.length) return;
      }
      at = chunk[lineEnd] === CR && chunk[lineEnd + 1] === LF ? lineEnd + 2 : lineEnd + 1;
      const isCut = this.inEvent ? this.lineStart === undefined : this.lineStart === COLON;
      this.inEvent = !isCut && this.lineStart !== undefined;
      this.lineStart = undefined;
      if (isCut) yield (lastCut = at);
    }
    if (this.isBetweenEvents && lastCut < chunk.length) yield chunk.length;
  }
}

/** Finds the next CR or LF, or else the end, from offsets that only grow. No byte is searched twice for either. */
export function lineEndFinder(bytes: Buffer): (from: number) => number {
  const find = (byte: number, from: number) => {
    const at = bytes.indexOf(byte, from);
    return at < 0 ? bytes.length : at;
  };
  let lf = -1;
  let cr = -1;
  return (from) => {
    if (lf < from) lf = find(LF, from);
    if (cr < from) cr = find(CR, from);
    return Math.min(lf, cr);
  };
}
