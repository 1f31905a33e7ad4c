import { DriftgateError } from '../../base/error.js';
import { CONTRACT_CHANGES } from '../../drift/descriptor.js';
import type { Subject } from '../../drift/review/compare.js';
import { nearest } from '../../files/nearest.js';
import type { NamingOptions } from './options.js';

const CLASSES: readonly string[] = [
  ...CONTRACT_CHANGES,
  'metadata_changed',
  'unpinned_tool',
  'unpinned_prompt',
];

/** One `--tool`, `--prompt` or `--instructions`. It has a name, a digest or both. */
export interface Selector {
  readonly subject: Subject;
  readonly name: string | undefined;
  readonly digest: string | undefined;
}

interface Named {
  readonly subject: Subject;
  readonly name: string;
}

/** A prefix won't do: a server that writes both descriptors can make short ones collide. */
export function wholeDigest(text: string, flag: string): string {
  if (/^[0-9a-f]{64}$/i.test(text)) return text.toLowerCase();
  throw new DriftgateError('input', `${flag}: a digest is all 64 hex digits that \`driftgate diff\` prints`);
}

export function selectorsOf({ tool = [], prompt = [], instructions }: NamingOptions): Selector[] {
  const parse = (subject: Subject) => (text: string) => {
    // What looks like a digest is one, or a server could name a tool after another's approval.
    const [, name = text, digest] = /^(.*)@([0-9a-f]{6,})$/is.exec(text) ?? [];
    if (digest === undefined) return { subject, name, digest };
    return { subject, name: name || undefined, digest: wholeDigest(digest, `--${subject} ${text}`) };
  };
  const selectors: Selector[] = [...tool.map(parse('tool')), ...prompt.map(parse('prompt'))];
  if (instructions === undefined) return selectors;
  const digest = instructions === true ? undefined : wholeDigest(instructions, '--instructions');
  return [...selectors, { subject: 'instructions', name: 'instructions', digest }];
}

export function classesIn(only: readonly string[] | undefined): string[] | undefined {
  const classes = only?.flatMap((list) => list.split(',')).map((name) => name.trim());
  const unknown = classes?.find((name) => !CLASSES.includes(name));
  if (unknown === undefined) return classes;
  throw new DriftgateError('input', `--only ${unknown}: the classes are ${CLASSES.join(', ')}`);
}

/** The entries with the selector's name, whatever their digests; or with its digest, if it has no name. */
export function candidates<Entry extends Named & { digest: string }>(
  selector: Selector,
  entries: readonly Entry[],
  where: string,
): Entry[] {
  const { subject, name, digest = '' } = selector;
  const ofSubject = entries.filter((entry) => entry.subject === subject);
  const found = ofSubject.filter((entry) =>
    name === undefined ? entry.digest === digest : entry.name === name,
  );
  if (found.length > 0) return found;
  if (subject === 'instructions') throw new DriftgateError('input', `there are no instructions ${where}`);
  if (name === undefined)
    throw new DriftgateError('conflict', `no ${subject} ${where} has the digest ${digest}`);
  const meant = nearest(
    name,
    ofSubject.map((entry) => entry.name).filter(({ length }) => length <= 128),
  );
  throw new DriftgateError(
    'input',
    `there is no ${subject} "${name}" ${where}${meant ? `; did you mean "${meant}"?` : ''}`,
  );
}
