import { DriftgateError } from '../base/error.js';
import { isJsonObject, type Json, type JsonObject } from '../base/json.js';
import { escapeHidden } from '../base/printable.js';
import { digestOf, isDescriptor, type Descriptor, type DescriptorKind } from '../drift/descriptor.js';
import { namesOf, type Approvals, type Marked, type Named } from '../drift/pin-set.js';
import { within } from '../files/file-error.js';
import { readBytes } from '../files/read.js';
import { parseJson } from '../mcp/parse-json.js';

const LOCK_VERSION = 1;
const SECTIONS = ['instructions', 'prompts', 'tools'] as const;

/** A lock file pins everything: an empty section means that nothing of that kind is approved. */
export type Lock = Required<Approvals> & Marked;

/** Descriptors keep the key order that the server sent, since a model reads a restored one in that order. */
export function serialiseLock({
  tools,
  prompts = [],
  instructions = [],
  optional,
}: Approvals & Marked): string {
  const entries = (subject: DescriptorKind, descriptors: readonly Descriptor[]) => {
    const marked = namesOf(subject, optional);
    return distinct(
      descriptors
        .toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))
        .map((descriptor) => ({
          digest: digestOf(descriptor),
          optional: marked.has(descriptor.name) || undefined,
          descriptor,
        })),
    );
  };
  const lock = {
    lockVersion: LOCK_VERSION,
    instructions: distinct(instructions.map((text) => ({ digest: digestOf(text), text }))),
    prompts: entries('prompt', prompts),
    tools: entries('tool', tools),
  };
  return `${escapeHidden(JSON.stringify(lock, null, 2))}\n`;
}

function distinct<Entry extends { digest: string }>(entries: Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [entry.digest, entry])).values()];
}

/**
 * Reads a lock file's JSON; `origin` names it in errors. An entry counts only when it matches its digest:
 * a hand edit, or a merge of two approvals of one tool, yields a descriptor that nobody approved.
 */
export function parseLock(value: Json, origin: string): Lock {
  const refuse = (cause: string) => new DriftgateError('input', `${origin}: ${cause}`);
  if (!isJsonObject(value) || value.lockVersion === undefined) {
    throw refuse('not a lock file: it has no "lockVersion". `driftgate pin` makes one');
  }
  const { lockVersion } = value;
  if (lockVersion !== LOCK_VERSION) {
    throw refuse(
      typeof lockVersion === 'number' && lockVersion > LOCK_VERSION
        ? `lockVersion: ${lockVersion} is newer than this driftgate reads (${LOCK_VERSION}). Upgrade driftgate`
        : `lockVersion: must be the number ${LOCK_VERSION}`,
    );
  }
  const checkKeys = (object: JsonObject, known: readonly string[], place: string) => {
    const unknown = Object.keys(object).find((key) => !known.includes(key));
    if (unknown !== undefined) {
      throw refuse(`${place}unknown key ${JSON.stringify(unknown)}; the keys are ${known.join(', ')}`);
    }
  };
  checkKeys(value, ['lockVersion', ...SECTIONS], '');

  const optional: Named[] = [];
  const section = <Item extends Descriptor | string>(
    name: (typeof SECTIONS)[number],
    key: 'descriptor' | 'text',
    isItem: (item: unknown) => item is Item,
  ): Item[] => {
    const entries = value[name];
    if (!Array.isArray(entries)) throw refuse(`${name}: must be an array; [] approves none`);
    const items = new Map<string, Item>();
    for (const [index, entry] of entries.entries()) {
      const place = `${name}[${index}]`;
      if (!isJsonObject(entry)) throw refuse(`${place}: must be an object with "digest" and "${key}"`);
      checkKeys(entry, key === 'text' ? ['digest', key] : ['digest', key, 'optional'], `${place}: `);
      const item = entry[key];
      if (!isItem(item)) {
        throw refuse(`${place}.${key}: must be ${key === 'text' ? 'a string' : 'an object with a "name"'}`);
      }
      if (typeof entry.digest !== 'string') throw refuse(`${place}.digest: must be a string`);
      if (entry.digest !== digestOf(item)) {
        const label = isDescriptor(item) ? ` (${item.name})` : '';
        throw refuse(
          `${place}${label}: the ${key} doesn't match its digest, so it was changed by hand or by a merge. ` +
            'Undo that change, or delete the entry, and use `driftgate approve`',
        );
      }
      if (entry.optional !== undefined && typeof entry.optional !== 'boolean') {
        throw refuse(`${place}.optional: must be true or false`);
      }
      if (entry.optional && isDescriptor(item)) {
        optional.push({ subject: name === 'tools' ? 'tool' : 'prompt', name: item.name });
      }
      items.set(entry.digest, item);
    }
    return [...items.values()];
  };

  return {
    tools: section('tools', 'descriptor', isDescriptor),
    prompts: section('prompts', 'descriptor', isDescriptor),
    instructions: section('instructions', 'text', (item) => typeof item === 'string'),
    ...(optional.length > 0 && { optional }),
  };
}

/** As `parseLock`, from the file's bytes. */
export function parseLockBytes(bytes: Buffer, origin: string): Lock {
  const marker = bytes.indexOf('\n<<<<<<<');
  if (marker >= 0) {
    const line = bytes.toString('latin1', 0, marker).split('\n').length + 1;
    throw new DriftgateError(
      'input',
      `${origin}: line ${line}: an unresolved merge conflict. Take one side whole, then approve the other's changes again`,
    );
  }
  const value = within(origin, () => parseJson(bytes));
  return parseLock(value, origin);
}

export async function readLockFile(path: string): Promise<Lock> {
  return parseLockBytes(await readBytes(path), path);
}
