import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { DriftgateError } from '../base/error.js';
import { isJsonObject } from '../base/json.js';
import { sha256 } from '../base/sha256.js';
import { isDescriptor, type Descriptor } from '../drift/descriptor.js';
import { nameOf, type Approvable, type Listing, type Subject } from '../drift/review/compare.js';
import { fileError, systemCodeOf } from '../files/file-error.js';
import { readJsonFile } from '../files/json-file.js';

const FORMAT_VERSION = 1;
const FILE_NAME = /^[0-9a-f]{16}-[0-9a-f]{64}\.json$/;

/** What was not seen for this long is no longer offered for review. */
export const MAX_AGE_MS = 7 * 24 * 3_600_000;

export interface StoredFile {
  readonly name: string;
  readonly bytes: number;
  readonly seenAt: number;
}

/** Ids and names are hashed, so that neither can steer a path. */
export function folderOf(stateDir: string, assetId: string): string {
  return join(stateDir, 'unapproved', sha256(assetId).slice(0, 32));
}

export function fileNameOf(subject: Subject, value: Approvable, digest: string): string {
  return `${sha256(`${subject} ${nameOf(value)}`).slice(0, 16)}-${digest}.json`;
}

/** Equal for the variants of one name. */
export function familyOf(fileName: string): string {
  return fileName.slice(0, 16);
}

export function serialiseSighting(asset: string, subject: Subject, value: Approvable): string {
  return JSON.stringify({ version: FORMAT_VERSION, asset, subject, value });
}

/** The service removes files while others read them. */
function unlessGone(caught: unknown): undefined {
  if (systemCodeOf(caught) !== 'ENOENT') throw caught;
  return undefined;
}

/** Least recently seen first. */
export async function storedFiles(folder: string): Promise<StoredFile[]> {
  const files: StoredFile[] = [];
  try {
    for (const name of (await readdir(folder).catch(unlessGone)) ?? []) {
      const found = FILE_NAME.test(name) ? await stat(join(folder, name)).catch(unlessGone) : undefined;
      if (found) files.push({ name, bytes: found.size, seenAt: found.mtimeMs });
    }
  } catch (caught) {
    throw fileError(folder, 'read', caught);
  }
  return files.sort((a, b) => a.seenAt - b.seenAt);
}

/** What the filter saw of an asset and did not find approved, most recent first. */
export async function readUnapproved(stateDir: string, assetId: string, now: number): Promise<Listing> {
  const folder = folderOf(stateDir, assetId);
  const seen = { tools: [] as Descriptor[], prompts: [] as Descriptor[], instructions: [] as string[] };
  for (const { name, seenAt } of (await storedFiles(folder)).reverse()) {
    const path = join(folder, name);
    const stored = now - seenAt > MAX_AGE_MS ? undefined : await readJsonFile(path).catch(unlessGone);
    if (stored === undefined) continue;
    const { version, subject, value } = isJsonObject(stored) ? stored : {};
    if (typeof version === 'number' && version > FORMAT_VERSION) {
      throw new DriftgateError('input', `${path}: written by a newer driftgate. Upgrade this one`);
    }
    if (subject === 'instructions' && typeof value === 'string') seen.instructions.push(value);
    else if (subject === 'tool' && isDescriptor(value)) seen.tools.push(value);
    else if (subject === 'prompt' && isDescriptor(value)) seen.prompts.push(value);
    else throw new DriftgateError('input', `${path}: damaged. Delete it; it returns when seen again`);
  }
  return { ...seen, partial: true };
}
