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
  private position = 0;
  private expect = Expect.Value;
  /** The start of a token that the bytes so far don't finish, or -1. */
  private openToken = -1;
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

  /** Takes all the bytes so far, and says whether the root has ended; it reads no further. Throws a JsonError. */
  advance(bytes: Buffer, isLast: boolean): boolean {
    if (this.position === 0) {
      if (!isLast && bytes.length < BOM.length && bytes[0] === BOM[0]) return false;
      if (startsWith(bytes, 0, BOM)) this.position = BOM.length;
    }
    let at = this.position;
    if (this.openToken >= 0) at = this.token(bytes, this.openToken, at, isLast);

    while (at < bytes.length && this.expect !== Expect.Nothing) {
      const byte = bytes[at] as number;
      const { expect } = this;
      if (byte === COLON && expect === Expect.Colon) {
        this.expect = Expect.Value;
        at++;
      } else if (byte === COMMA && expect === Expect.CommaOrClose) {
        this.expect = this.closers[this.closers.length - 1] === CLOSE_OBJECT ? Expect.Key : Expect.Value;
        at++;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        at = this.close(bytes, at);
      } else if (isWhitespace(byte)) {
        at++;
      } else if (expect <= Expect.ValueOrClose) {
        at = this.open(bytes, at, isLast);
      } else if (expect <= Expect.KeyOrClose && byte === QUOTE) {
        at = this.token(bytes, at, at + 1, isLast);
      } else {
        throw unexpected(bytes, at);
      }
    }

    this.position = at;
    const ended = this.expect === Expect.Nothing;
    if (isLast && !ended) throw new JsonError('input', 'the JSON ends too early', at);
    return ended;
  }

  private open(bytes: Buffer, at: number, isLast: boolean): number {
    const byte = bytes[at];
    const node = this.leaf ? undefined : this.note(at);
    this.values++;
    if (byte !== OPEN_OBJECT && byte !== OPEN_ARRAY)
      return this.token(bytes, at, byte === QUOTE ? at + 1 : at, isLast);

    if (this.closers.length >= this.maxDepth) {
      throw new JsonError('limit', `the JSON nests deeper than ${this.maxDepth} levels`, at);
    }
    if (node) {
      const choice = this.outliner(node, this.ancestors, bytes);
      if (typeof choice === 'number') return this.ended(choice);
      if (choice) {
        node.children = [];
        this.ancestors.push(node);
        this.leaf = undefined;
      }
    }
    this.closers.push(byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
    this.expect = byte === OPEN_OBJECT ? Expect.KeyOrClose : Expect.ValueOrClose;
    return at + 1;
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

  /** Reads a key, string or scalar that began at `start`, from `from` on. */
  private token(bytes: Buffer, start: number, from: number, isLast: boolean): number {
    const isString = bytes[start] === QUOTE;
    const end = isString ? closingQuote(bytes, from) + 1 : scalarEnd(bytes, from);
    if (isString ? end === 0 : end === bytes.length && !isLast) {
      this.openToken = start;
      return bytes.length;
    }
    this.openToken = -1;
    if (this.expect <= Expect.ValueOrClose) {
      if (!isString && !isScalar(bytes, start, end)) throw unexpected(bytes, start);
      return this.ended(end);
    }
    if (!this.leaf) {
      this.key = decodeString(bytes, start, end);
      this.keyStart = start;
    }
    this.expect = Expect.Colon;
    return end;
  }

  private close(bytes: Buffer, at: number): number {
    const { expect } = this;
    const allowed =
      expect === Expect.CommaOrClose || expect === Expect.ValueOrClose || expect === Expect.KeyOrClose;
    if (!allowed || this.closers.pop() !== bytes[at]) throw unexpected(bytes, at);
    this.leaf ??= this.ancestors.pop();
    return this.ended(at + 1);
  }

  private ended(end: number): number {
    if (this.leaf && this.closers.length === this.ancestors.length) {
      this.leaf.end = end;
      this.leaf.values += this.values;
      this.leaf = undefined;
    }
    this.expect = this.closers.length === 0 ? Expect.Nothing : Expect.CommaOrClose;
    return end;
  }
}

/** Scans JSON that is all there. */
export function outline(bytes: Buffer, maxDepth: number, outliner: Outliner): JsonNode {
  const scanner = new JsonScanner(maxDepth, outliner);
  scanner.advance(bytes, true);
  const root = scanner.root as JsonNode;
  const rest = whitespaceEnd(bytes, root.end);
  if (rest < bytes.length) throw unexpected(bytes, rest);
  return root;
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
