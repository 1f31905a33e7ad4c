import { DriftgateError, type ErrorCode } from '../base/error.js';
import {
  BACKSLASH,
  BOM,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  closingQuote,
  COLON,
  COMMA,
  isScalar,
  isWhitespace,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  scalarEnd,
  startsWith,
  whitespaceEnd,
} from './json-bytes.js';

/** Far above any real message; it keeps a body of tiny values from costing many times its size. */
const MAX_OUTLINED_VALUES = 1_000_000;

/** Where one value lies in the bytes. */
export interface JsonNode {
  /** Decoded, for a member of an object. */
  readonly key: string | undefined;
  /** Where the key begins, or else the value. */
  readonly memberStart: number;
  readonly start: number;
  /** -1 until the value has ended. */
  end: number;
  /** How many values it holds at any depth, itself included. Not kept for skipped values. */
  values: number;
  /** Present if the value was outlined. */
  children: JsonNode[] | undefined;
}

/**
 * Asked at the start of the root, and of each object or array within an outlined one. Answers whether to
 * outline it, or, if it recognises the bytes from an earlier scan, with the offset at which the value ends.
 */
export type Outliner = (node: JsonNode, ancestors: readonly JsonNode[], bytes: Buffer) => boolean | number;

export class JsonError extends DriftgateError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly offset: number,
  ) {
    super(code, message);
  }
}

enum Expect {
  Value,
  ValueOrClose,
  Key,
  KeyOrClose,
  Colon,
  CommaOrClose,
  Nothing,
}

/**
 * Checks the structure of JSON without building it, and notes where the values of interest lie. It can be
 * resumed as more bytes arrive. It finds where strings end, and leaves their contents to whoever decodes them.
 */
export class JsonScanner {
  root: JsonNode | undefined;
  /** How many nodes it has made. */
  outlined = 0;
  /** How far it has read. */
  position = 0;
  private expect = Expect.Value;
  /** A token at `position` that the bytes so far don't finish has no end before this. */
  private searched = 0;
  private readonly closers: number[] = [];
  /** The open values that are outlined: always the outermost ones. */
  private readonly ancestors: JsonNode[] = [];
  /** The open value just inside those, if it is not outlined itself. */
  private leaf: JsonNode | undefined;
  private key: string | undefined;
  private keyStart = 0;
  private values = 0;

  constructor(
    private readonly maxDepth: number,
    private readonly outliner: Outliner,
  ) {}

  /**
   * Takes all the bytes so far, and says whether the root has ended. It reads no further than that, and begins no
   * token past `until`. Throws a JsonError.
   */
  advance(bytes: Buffer, isLast: boolean, until = bytes.length): boolean {
    if (this.position === 0) {
      if (!isLast && bytes.length < BOM.length && bytes[0] === BOM[0]) return false;
      if (startsWith(bytes, 0, BOM)) this.position = BOM.length;
    }
    this.scan(bytes, isLast, until);
    const ended = this.expect === Expect.Nothing;
    if (isLast && !ended) throw new JsonError('input', 'the JSON ends too early', bytes.length);
    return ended;
  }

  /** Reads the rest of JSON that is all there. */
  finish(bytes: Buffer): JsonNode {
    this.advance(bytes, true);
    const root = this.root as JsonNode;
    const rest = whitespaceEnd(bytes, root.end);
    if (rest < bytes.length) throw unexpected(bytes, rest);
    return root;
  }

  /** One loop with its state in locals, as it runs for every token. A branch that falls through has ended a value. */
  private scan(bytes: Buffer, isLast: boolean, until: number): void {
    const { length } = bytes;
    const { closers, searched } = this;
    let { position: at, expect } = this;
    while (at < until && expect !== Expect.Nothing) {
      const byte = bytes[at] as number;
      let end = at + 1;
      if (byte === QUOTE && expect <= Expect.KeyOrClose) {
        end = closingQuote(bytes, Math.max(end, searched)) + 1;
        if (end === 0) break;
        if (expect >= Expect.Key) {
          if (!this.leaf) this.noteKey(bytes, at, end);
          expect = Expect.Colon;
          at = end;
          continue;
        }
        this.begin(at);
      } else if (byte === COLON && expect === Expect.Colon) {
        expect = Expect.Value;
        at = end;
        continue;
      } else if (byte === COMMA && expect === Expect.CommaOrClose) {
        expect = closers[closers.length - 1] === CLOSE_OBJECT ? Expect.Key : Expect.Value;
        at = end;
        continue;
      } else if (isWhitespace(byte)) {
        at = end;
        continue;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        const mayClose =
          expect === Expect.CommaOrClose || expect === Expect.ValueOrClose || expect === Expect.KeyOrClose;
        if (!mayClose || closers.pop() !== byte) throw unexpected(bytes, at);
        this.leaf ??= this.ancestors.pop();
      } else if (expect > Expect.ValueOrClose) {
        throw unexpected(bytes, at);
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        const recognisedEnd = this.open(bytes, at);
        if (recognisedEnd === undefined) {
          closers.push(byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
          expect = byte === OPEN_OBJECT ? Expect.KeyOrClose : Expect.ValueOrClose;
          at = end;
          continue;
        }
        end = recognisedEnd;
      } else {
        end = scalarEnd(bytes, Math.max(at, searched));
        if (end === length && !isLast) break;
        if (!isScalar(bytes, at, end)) throw unexpected(bytes, at);
        this.begin(at);
      }
      if (closers.length === this.ancestors.length) this.endLeaf(end);
      expect = closers.length === 0 ? Expect.Nothing : Expect.CommaOrClose;
      at = end;
    }
    this.position = at;
    this.searched = at < until ? length : 0;
    this.expect = expect;
  }

  /** Of an object or an array. Gives its end if the outliner recognises it. */
  private open(bytes: Buffer, start: number): number | undefined {
    const node = this.begin(start);
    if (this.closers.length >= this.maxDepth) {
      throw new JsonError('limit', `the JSON nests deeper than ${this.maxDepth} levels`, start);
    }
    if (!node) return undefined;
    const choice = this.outliner(node, this.ancestors, bytes);
    if (typeof choice === 'number') return choice;
    if (choice) {
      node.children = [];
      this.ancestors.push(node);
      this.leaf = undefined;
    }
    return undefined;
  }

  /** Counts a value, and gives its node unless it lies within one that is not outlined. */
  private begin(start: number): JsonNode | undefined {
    const node = this.leaf ? undefined : this.note(start);
    this.values++;
    return node;
  }

  private note(start: number): JsonNode {
    if (++this.outlined > MAX_OUTLINED_VALUES) {
      throw new JsonError('limit', `the JSON has more than ${MAX_OUTLINED_VALUES} members`, start);
    }
    const { key } = this;
    const memberStart = key === undefined ? start : this.keyStart;
    // Until the value ends, `values` is minus the count before it.
    const node: JsonNode = { key, memberStart, start, end: -1, values: 0 - this.values, children: undefined };
    this.key = undefined;
    this.root ??= node;
    this.ancestors[this.ancestors.length - 1]?.children?.push(node);
    return (this.leaf = node);
  }

  private noteKey(bytes: Buffer, start: number, end: number): void {
    this.key = decodeString(bytes, start, end);
    this.keyStart = start;
  }

  private endLeaf(end: number): void {
    const leaf = this.leaf as JsonNode;
    leaf.end = end;
    leaf.values += this.values;
    this.leaf = undefined;
  }
}

/** Scans JSON that is all there. */
export function outline(bytes: Buffer, maxDepth: number, outliner: Outliner): JsonNode {
  return new JsonScanner(maxDepth, outliner).finish(bytes);
}

/** Takes the offsets of the opening quote and just past the closing one. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  let at = start + 1;
  while (at < end && bytes[at] !== BACKSLASH && (bytes[at] as number) >= 0x20) at++;
  if (at === end) return bytes.toString('utf8', start + 1, end - 1);
  try {
    return JSON.parse(bytes.toString('utf8', start, end)) as string;
  } catch {
    throw new JsonError('input', 'a string has a bad escape or a raw control character', start);
  }
}

/** Names only the byte: the text around it may be a secret, or unapproved. */
function unexpected(bytes: Buffer, at: number): JsonError {
  const byte = bytes[at] as number;
  const shown = byte > 0x20 && byte < 0x7f ? `'${String.fromCharCode(byte)}'` : `byte 0x${byte.toString(16)}`;
  return new JsonError('input', `not valid JSON: unexpected ${shown}`, at);
}
