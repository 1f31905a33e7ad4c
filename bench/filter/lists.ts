import { existsSync, readFileSync } from 'node:fs';
import { sharedPath } from '../../test/support/paths.js';

const REAL = {
  small: { file: 'memory/0.6.2', tools: 9 },
  middle: { file: 'playwright/0.0.88', tools: 52 },
  largest: { file: 'hostinger/1.63.2', tools: 850 },
};

export const SIZES = Object.keys(REAL);

function generated(index) {
  const properties = Object.fromEntries(
    ['id', 'query', 'limit'].map((name) => [
      name,
      { type: 'string', description: `The ${name} for record ${index}.` },
    ]),
  );
  const description = `Reads record set ${index} and returns its entries, newest first, with their owners and labels.`;
  return {
    name: `read_records_${index}`,
    description,
    inputSchema: { type: 'object', properties, required: ['id'] },
  };
}

/** A real server's tools, or generated ones of about that size when the corpus is absent. */
export function toolsOf(size) {
  const path = sharedPath('corpus', `${REAL[size].file}.tools.json`);
  if (existsSync(path)) return JSON.parse(readFileSync(path, 'utf8')).tools;
  return Array.from({ length: REAL[size].tools }, (_, index) => generated(index));
}
