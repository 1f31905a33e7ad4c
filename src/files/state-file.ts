import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { z } from 'zod';
import { DriftgateError } from '../base/error.js';
import { isJsonObject } from '../base/json.js';
import { fileError, systemCodeOf } from './file-error.js';
import { validate } from './validate.js';
import { writeAtomically } from './write.js';

/** Writes a file that only driftgate reads, for its owner alone. Resolves to its size. */
export async function writeState(path: string, version: number, content: object): Promise<number> {
  const bytes = Buffer.from(JSON.stringify({ version, ...content }));
  await mkdir(dirname(path), { recursive: true, mode: 0o700 }).catch((caught: unknown) => {
    throw fileError(path, 'write', caught);
  });
  await writeAtomically(path, bytes, { mode: 0o600 });
  return bytes.length;
}

/** Undefined when there is no such file. */
export async function readState<Schema extends z.ZodType>(
  path: string,
  version: number,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  let content: unknown;
  try {
    content = JSON.parse(await readFile(path, 'utf8'));
  } catch (caught) {
    if (caught instanceof SyntaxError) throw new DriftgateError('input', `${path}: damaged: it is not JSON`);
    if (systemCodeOf(caught) === 'ENOENT') return undefined;
    throw fileError(path, 'read', caught);
  }
  const found = isJsonObject(content) ? content.version : undefined;
  if (found === version) return validate(schema, content, path);
  throw new DriftgateError(
    'input',
    typeof found === 'number' && found > version
      ? `${path}: version ${found} is newer than this driftgate reads (${version})`
      : `${path}: damaged: its version is not ${version}`,
  );
}
