import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { sharedPath } from './paths.js';

export function findProgram(name) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

function skipLoudly(reason) {
  process.stderr.write(`SKIPPED: ${reason}\n`);
  return describe.skip;
}

/** A `describe` for suites that need a program: without it they skip loudly, or fail in CI. */
export function describeNeeding(what, isPresent = Boolean(findProgram(what))) {
  if (isPresent) return describe;
  if (process.env.CI === 'true') throw new Error(`${what} is needed in CI, and is missing`);
  return skipLoudly(`${what} is missing`);
}

/** A `describe` for suites on outside data, which is not part of the project. */
export function describeWithShared(path) {
  return existsSync(sharedPath(path)) ? describe : skipLoudly(`../shared/${path} is absent`);
}
