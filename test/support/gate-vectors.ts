import { readFileSync } from 'node:fs';
import * as library from '../../src/mandate/index.js';
import { sharedPath } from './paths.js';

const read = (name, every) =>
  JSON.parse(readFileSync(sharedPath('mandate', name), 'utf8')).filter((_, index) => index % every === 0);

const withoutAdditions = (result) =>
  JSON.parse(
    JSON.stringify(result, (key, value) => (key === 'chain' || key === 'detail' ? undefined : value)),
  );

/** Each result is the reference's, and what we add to it is the same through every interface. */
export async function expectVectors(client, every = 1) {
  const vectors = read('vectors.json', every);
  expect(vectors.length).toBeGreaterThan(0);
  for (const { tag, tool, arguments: input, result: expected } of vectors) {
    const { result, error } = await client.call(tool, input);
    expect({ tag, error }).toEqual({ tag });
    expect({ tag, ...withoutAdditions(result) }).toEqual({ tag, ...expected });
    expect({ tag, ...result }).toEqual({ tag, ...library[tool.replace('drift_', '')](input) });
  }
}

export function invalidInputs(every = 1) {
  return read('invalid-inputs.json', every);
}

export async function expectRefusals(client, cases) {
  expect(cases.length).toBeGreaterThan(0);
  for (const { tag, tool, arguments: input, field } of cases) {
    const { result, error } = await client.call(tool, input);
    expect({ tag, result, error }).toEqual({
      tag,
      error: expect.stringMatching(`\\b${field}(\\[\\d+\\])? (is|must) `),
    });
  }
}

const pastInt64 = (value) =>
  typeof value === 'object'
    ? Object.values(value ?? {}).some(pastInt64)
    : typeof value === 'number' && value >= 2 ** 63;

/**
 * Protobuf can't hold null, a float, a boolean, a string or 2^63 in an integer's place, and has no missing `actions`.
 * A client refuses or converts those before anything is sent.
 */
export const fitsProtobuf = ({ tag, arguments: input }) =>
  !pastInt64(input) &&
  !/\/(null|float|boolean|digit-string|date-string|string|number|list|empty-object|null-item)$|^actions\/missing$/.test(
    tag,
  );
