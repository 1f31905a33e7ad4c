import { DriftgateError } from '../../base/error.js';
import type { Limits } from '../../config/policy.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  isWhitespace,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  whitespaceEnd,
} from '../../mcp/json-bytes.js';
import { JsonScanner, type JsonNode, type Outliner } from '../../mcp/json-scanner.js';
import { mayOpenJson, paddingEnd } from '../../mcp/media-type.js';
import type { Coding } from './coding.js';
import { HeldBytes, type ByteBudget } from './held-bytes.js';
import { FREE_NODES, scanAhead } from './scan-ahead.js';

/** The outline of many tiny values takes far more memory than their text, so it counts as held too. */
const NODE_BYTES = 200;

/** A body that may be one JSON value, collected chunk by chunk. */
export class JsonBody {
  /** Undefined until a byte that isn't padding has come. */
  mayBeJson: boolean | undefined;
  /** More than whitespace has come after the value. */
  hasExcess = false;
  private readonly text: HeldBytes;
  private readonly raw: HeldBytes;
  private readonly scanner: JsonScanner;
  private lastByte: number | undefined;
  private hasValue = false;
  private outlineBytes = 0;

  constructor(
    private readonly budget: ByteBudget,
    limits: Limits,
    outliner: Outliner,
    readonly coding: Coding | undefined,
    /** Its content-length. */
    private readonly declaredBytes = 0,
  ) {
    this.text = new HeldBytes(budget, limits.maxMessageBytes);
    this.raw = coding ? new HeldBytes(budget, limits.maxMessageBytes) : this.text;
    this.scanner = new JsonScanner(limits.maxDepth, outliner);
  }

  /** Decompressed. */
  get bytes(): Buffer {
    return this.text.view();
  }

  get size(): number {
    return this.text.length;
  }

  /** As it was sent. */
  get original(): Buffer {
    return this.raw.view();
  }

  /** As far as it was read. */
  get root(): JsonNode | undefined {
    return this.scanner.root;
  }

  /** Throws a DriftgateError past a limit, or on broken compression. */
  async add(chunk: Buffer): Promise<void> {
    if (!this.coding) return this.take(chunk);
    if (!this.hasValue) this.raw.add(chunk);
    await this.coding.decode(chunk, (piece) => this.take(piece));
  }

  /**
   * The value, once it has ended. That may be before the last chunk, which a proxy doesn't mark when trailers
   * follow. Throws a DriftgateError if the body isn't JSON.
   */
  async value(isLast: boolean): Promise<JsonNode | undefined> {
    if (!isLast && !this.mayHaveEnded) return undefined;
    const { bytes } = this;
    await scanAhead(this.scanner, bytes);
    // The exchange may have ended meanwhile.
    if (this.size < bytes.length) return undefined;
    if (!this.scanner.advance(bytes, isLast)) {
      const outlineBytes = Math.max(0, this.scanner.outlined - FREE_NODES) * NODE_BYTES;
      this.budget.take(outlineBytes - this.outlineBytes);
      this.outlineBytes = outlineBytes;
      return undefined;
    }
    if (this.coding && readsAsJson(this.original)) {
      throw new DriftgateError('input', 'it reads as JSON with and without its compression');
    }
    const root = this.scanner.root as JsonNode;
    this.hasValue = true;
    this.hasExcess = whitespaceEnd(bytes, root.end) < bytes.length;
    return root;
  }

  /** Lets go of the bytes and their outline. After the value, `add` holds nothing and only watches for excess. */
  release(): void {
    this.text.clear();
    this.raw.clear();
    this.budget.giveBack(this.outlineBytes);
    this.outlineBytes = 0;
    if (this.hasValue) (this.scanner.root as JsonNode).children = undefined;
  }

  close(): void {
    this.release();
    this.coding?.close();
  }

  /** Each look joins the chunks, and the copies that an early one leaves behind force full collections. */
  private get mayHaveEnded(): boolean {
    const { lastByte } = this;
    return this.raw.length >= this.declaredBytes && (lastByte === CLOSE_OBJECT || lastByte === CLOSE_ARRAY);
  }

  private take(piece: Buffer): void {
    if (this.hasValue) {
      this.hasExcess ||= whitespaceEnd(piece, 0) < piece.length;
      return;
    }
    this.text.add(piece);
    if (this.mayBeJson === undefined) {
      const first = piece[paddingEnd(piece)];
      if (first !== undefined) this.mayBeJson = mayOpenJson(first);
    }
    let last = piece.length - 1;
    while (isWhitespace(piece[last])) last--;
    this.lastByte = piece[last] ?? this.lastByte;
  }
}

/** A peer that ignores content-encoding would find a message of its own in such bytes. */
function readsAsJson(compressed: Buffer): boolean {
  let at = paddingEnd(compressed);
  while (compressed[at] === OPEN_ARRAY) at = paddingEnd(compressed, at + 1);
  return (
    at === compressed.length ||
    (compressed[at] === OPEN_OBJECT && compressed[paddingEnd(compressed, at + 1)] === QUOTE)
  );
}
