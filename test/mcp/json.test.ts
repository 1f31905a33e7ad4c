import * as fc from 'fast-check';
import { DriftgateError } from '../../src/base/error.js';
import { JsonNumber } from '../../src/mcp/exact-json.js';
import { foldKey } from '../../src/mcp/fold-key.js';
import { closingQuote } from '../../src/mcp/json-bytes.js';
import { JsonScanner } from '../../src/mcp/json-scanner.js';
import { parseExact, parseJson } from '../../src/mcp/parse-json.js';
import { cuts, damaged, JSON_PIECES, propertyTimeoutMs, runs, split } from '../support/properties.js';

const parse = (text) => parseJson(Buffer.from(text));
const texts = damaged(fc.json({ maxDepth: 4, stringUnit: 'grapheme' }), JSON_PIECES);

function outcome(read) {
  try {
    return { json: JSON.stringify(read()) };
  } catch (error) {
    return { error };
  }
}

test('a BOM and CRLF read like a clean file', () => {
  expect(parse('\ufeff{\r\n"a": [1, "\\\\"]\r\n}\r\n')).toEqual({ a: [1, '\\'] });
});

test.each([
  ['{\n "a": 1,\n "\\u0061": 2}', 'line 3, column 2: duplicate key "a"'],
  ['{"a": 1,}', "line 1, column 9: not valid JSON: unexpected '}'"],
  ['{"a": NaN}', "line 1, column 7: not valid JSON: unexpected 'N'"],
  ['[01]', 'line 1, column 2'],
  ['["\\x"]', 'line 1, column 2: a string has a bad escape'],
  ['{"a": [', 'ends too early'],
  ['', 'ends too early'],
  ['{} {}', "unexpected '{'"],
  ['[1e999]', 'too large'],
  ['['.repeat(100_000), 'deeper than 128'],
  [Buffer.from('\ufeff{}', 'utf16le'), 'not UTF-8'],
  [Buffer.from('["\xff"]', 'latin1'), 'not UTF-8'],
])('refusal %#', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test('exact numbers keep every digit', () => {
  expect(parseExact(Buffer.from('{"n":[9007199254740993.10,true,null]}'))).toEqual(
    new Map([['n', [new JsonNumber('9007199254740993.10'), true, null]]]),
  );
});

test.each(['TOOLS', 'toolſ', 'Tools'])('%s folds to tools', (key) => expect(foldKey(key)).toBe('tools'));

test(
  'parseJson accepts what JSON.parse accepts, but for duplicates and overflow',
  async () => {
    const agrees = (bytes) => {
      const ours = outcome(() => parseJson(bytes));
      const native = outcome(() => JSON.parse(new TextDecoder().decode(bytes)));
      if (!ours.error) return ours.json === native.json;
      return (
        ours.error instanceof DriftgateError &&
        Boolean(native.error ?? /duplicate|too large/.test(ours.error))
      );
    };
    await fc.assert(fc.property(texts, agrees), runs(3000));
  },
  propertyTimeoutMs,
);

test(
  'any split into chunks, and any pause within them, gives the same outline',
  async () => {
    const scan = (chunks, depth, pause = 0) => {
      const { json, error } = outcome(() => {
        const scanner = new JsonScanner(128, (_, ancestors) => ancestors.length < depth);
        for (const i of chunks.keys()) {
          const bytes = Buffer.concat(chunks.slice(0, i + 1));
          if (pause > 0) scanner.advance(bytes, false, Math.min(bytes.length, scanner.position + pause));
          scanner.advance(bytes, i === chunks.length - 1);
        }
        return scanner.root;
      });
      return json ?? `${error.message} at ${error.offset}`;
    };
    const same = (bytes, places, depth, pause) =>
      scan(split(bytes, places), depth, pause) === scan([bytes], depth);
    await fc.assert(fc.property(texts, cuts, fc.nat(4), fc.nat(12), same), runs(2000));
  },
  propertyTimeoutMs,
);

test(
  'a long string full of escapes ends where it ends, from wherever the search resumes',
  async () => {
    const pieces = fc.array(fc.constantFrom('"', '"', '"', 'a"', 'abc', '\\', '\n', '¢', 'ܐ'), {
      size: 'large',
    });
    const findsEnd = (parts, repeats, place) => {
      const string = Buffer.from(JSON.stringify(parts.join('').repeat(repeats)));
      const bytes = Buffer.concat([string, Buffer.from(',"\\"\\"next"]')]).subarray(
        0,
        string.length + (place % 12),
      );
      const from = 1 + (place % (string.length - 1));
      const unfinished = string.subarray(0, -1);
      return closingQuote(bytes, from) === string.length - 1 && closingQuote(unfinished, from) === -1;
    };
    await fc.assert(fc.property(pieces, fc.integer({ min: 1, max: 8 }), fc.nat(), findsEnd), runs(2000));
  },
  propertyTimeoutMs,
);
