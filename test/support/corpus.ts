import { existsSync, readFileSync } from 'node:fs';
import { sharedPath } from './paths.js';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

export const listPath = (server, version) => sharedPath('corpus', server, `${version}.tools.json`);
export const toolsOf = (server, version) => readJson(listPath(server, version)).tools;

/** Consecutive releases of real servers, with the drift between them. None when the corpus is absent. */
export function releasePairs() {
  const path = sharedPath('corpus/expected-drift.json');
  return existsSync(path) ? readJson(path) : [];
}

/** Each release once. */
export function corpusLists() {
  const releases = releasePairs().flatMap(({ server, from, to }) =>
    [from, to].map((version) => [`${server} ${version}`, { server, version }]),
  );
  return [...new Map(releases).values()].map((release) => ({
    ...release,
    tools: toolsOf(release.server, release.version),
  }));
}
