export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const OPEN_ARRAY = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;

export const BOM = Buffer.from('\ufeff');

/** Within this many bytes of the last quote a loop finds the next one faster than a native search. */
const SHORT_RUN = 48;
const MANY_QUOTES = 16;
/** After this many bytes the native search gets another turn, in case the quotes have stopped. */
const ESCAPED_RUN = 4096;

const SCALAR_BYTES = new Uint8Array(256).map((_, byte) => Number(/[\w+.-]/.test(String.fromCharCode(byte))));
const LITERALS = ['true', 'false', 'null'].map((word) => Buffer.from(word));

export function isWhitespace(byte: number | undefined): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === 0x09;
}

export function whitespaceEnd(bytes: Buffer, from: number): number {
  let at = from;
  while (isWhitespace(bytes[at])) at++;
  return at;
}

/** Whether `prefix`, or its part between `from` and `to`, stands at `at`. */
export function startsWith(bytes: Buffer, at: number, prefix: Buffer, from = 0, to = prefix.length): boolean {
  const end = at + to - from;
  return end <= bytes.length && bytes[at] === prefix[from] && bytes.compare(prefix, from, to, at, end) === 0;
}

/** The first unescaped quote at or after `from`, which is inside a string; -1 if there is none yet. */
export function closingQuote(bytes: Buffer, from: number): number {
  const near = Math.min(from + SHORT_RUN, bytes.length);
  let at = from;
  while (at < near && bytes[at] !== QUOTE) at++;
  return at < near && bytes[at - 1] !== BACKSLASH ? at : farClosingQuote(bytes, at);
}

function farClosingQuote(bytes: Buffer, from: number): number {
  let words: DataView | undefined;
  for (let at = from, nearQuotes = 0; ; at++) {
    const near = Math.min(at + SHORT_RUN, bytes.length);
    while (at < near && bytes[at] !== QUOTE) at++;
    if (at >= near) at = bytes.indexOf(QUOTE, at);
    if (at < 0) return -1;
    let before = at - 1;
    while (bytes[before] === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
    nearQuotes = at < near ? nearQuotes + 1 : 0;
    if (nearQuotes === MANY_QUOTES) {
      at = escapedRunEnd((words ??= wordsOf(bytes)), at + 1) - 1;
      nearQuotes = 0;
    }
  }
}

const wordsOf = (bytes: Buffer) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** The top bit of each byte of `word` that equals `byte`. */
function matches(word: number, byte: number): number {
  const differences = word ^ (byte * 0x01010101);
  return ~(((differences & 0x7f7f7f7f) + 0x7f7f7f7f) | differences | 0x7f7f7f7f);
}

/**
 * Tool results are often JSON within a string. From just past a quote, this skips four bytes at a time while each
 * quote has exactly one backslash before it.
 */
function escapedRunEnd(words: DataView, from: number): number {
  const last = Math.min(from + ESCAPED_RUN, words.byteLength - 4);
  let at = from;
  for (let earlier = 0; at <= last; at += 4) {
    const word = words.getInt32(at, true);
    const backslashes = matches(word, BACKSLASH);
    const escaped = ((backslashes << 8) | (earlier >>> 24)) & ~((backslashes << 16) | (earlier >>> 16));
    if ((matches(word, QUOTE) & ~escaped) !== 0) break;
    earlier = backslashes;
  }
  return at;
}

export function scalarEnd(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && SCALAR_BYTES[bytes[at] as number] === 1) at++;
  return at;
}

/** Whether a token is a JSON number, `true`, `false` or `null`. */
export function isScalar(bytes: Buffer, start: number, end: number): boolean {
  if ((bytes[start] as number) > 0x39) {
    return LITERALS.some(
      (word) => word.length === end - start && word.every((c, i) => bytes[start + i] === c),
    );
  }
  const whole = bytes[start] === 0x2d ? start + 1 : start;
  let at = bytes[whole] === 0x30 ? whole + 1 : digitsEnd(bytes, whole);
  if (bytes[at] === 0x2e) at = digitsEnd(bytes, at + 1);
  if (bytes[at] === 0x65 || bytes[at] === 0x45) {
    at = digitsEnd(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
  }
  return at === end;
}

/** Past the end of the bytes if there is no digit. */
function digitsEnd(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && ((bytes[at] as number) - 0x30) >>> 0 <= 9) at++;
  return at > from ? at : bytes.length + 1;
}
