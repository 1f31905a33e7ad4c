import * as fc from 'fast-check';

const fuzzSeconds = Number(process.env.FUZZ_SECONDS ?? 0);

/** Seeded and quick. With FUZZ_SECONDS set, a property is tried on fresh inputs for that long. */
export const runs = (numRuns) =>
  fuzzSeconds > 0
    ? { numRuns: 1e12, plugins: [fc.interruptAfterTimeLimit(fuzzSeconds * 1000)] }
    : { seed: 20270105, numRuns };

export const propertyTimeoutMs = 60_000 + fuzzSeconds * 1000;

/** Where to cut bytes into chunks. */
export const cuts = fc.array(fc.nat(), { maxLength: 12 });

export function split(bytes, places) {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

/** Texts with a few pieces inserted or overwritten. */
export function damaged(texts, pieces) {
  const edit = fc.record({ at: fc.nat(), drop: fc.nat(3), insert: fc.constantFrom('', ...pieces) });
  return fc.tuple(texts, fc.array(edit, { maxLength: 3 })).map(([text, edits]) =>
    Buffer.from(
      edits.reduce((result, { at, drop, insert }) => {
        const place = at % (result.length + 1);
        return result.slice(0, place) + insert + result.slice(place + drop);
      }, text),
    ),
  );
}

export const JSON_PIECES = [
  ...'{}[]",:\\ \n-+.e0',
  'null',
  'NaN',
  '\\"',
  '\\u0074',
  '1e999',
  '/*',
  "'",
  '\ufeff',
];
