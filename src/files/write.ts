import { randomUUID } from 'node:crypto';
import { link, rm, writeFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';
import { DriftgateError } from '../base/error.js';
import { fileError, systemCodeOf } from './file-error.js';

export interface WriteOptions {
  /** Permission bits. By default, those of the file that is replaced. */
  readonly mode?: number;
}

/** Readers see the old content or the new, also after a crash. A symbolic link is followed. */
export async function writeAtomically(
  path: string,
  data: string | Buffer,
  options: WriteOptions = {},
): Promise<void> {
  try {
    await writeFileAtomic(path, data, { ...options });
  } catch (caught) {
    throw fileError(path, 'write', caught);
  }
}

/** As `writeAtomically`, but a file that exists is a `conflict`, and stays as it is. */
export async function createAtomically(
  path: string,
  data: string | Buffer,
  { mode }: WriteOptions = {},
): Promise<void> {
  const temporary = `${path}.${randomUUID()}`;
  try {
    await writeFile(temporary, data, { mode, flag: 'wx', flush: true });
    await link(temporary, path);
  } catch (caught) {
    if (systemCodeOf(caught) !== 'EEXIST') throw fileError(path, 'write', caught);
    throw new DriftgateError('conflict', `${path}: already exists`, { cause: caught });
  } finally {
    await rm(temporary, { force: true }).catch(() => undefined);
  }
}
