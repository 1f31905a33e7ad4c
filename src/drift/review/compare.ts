import type { Catalog } from '../catalog.js';
import { digestOf, type Change, type Descriptor } from '../descriptor.js';
import { PinSet, type Approvals, type Marked } from '../pin-set.js';

export const SUBJECTS = ['tool', 'prompt', 'instructions'] as const;

export type Subject = (typeof SUBJECTS)[number];
export type Status = 'approved' | 'equivalent' | 'drifted' | 'unpinned' | 'removed';

/** What can be approved: a descriptor, or the text of a server's instructions. */
export type Approvable = Descriptor | string;

export const SECTION_OF = { tool: 'tools', prompt: 'prompts', instructions: 'instructions' } as const;

/** Instructions have no name of their own. */
export function nameOf(value: Approvable): string {
  return typeof value === 'string' ? 'instructions' : value.name;
}

/** Equal for the variants of one name. */
export function nameKeyOf({ subject, name }: Pick<Comparison, 'subject' | 'name'>): string {
  return `${subject} ${name}`;
}

/** What a server offers. A kind that is absent was not looked at, and is not compared. */
export interface Listing extends Partial<Approvals>, Marked {
  /** Not the whole of a list, so it proves no removal. */
  readonly partial?: boolean;
  /** All that any client is shown, as in a lock file, so it proves the removal of an optional name too. */
  readonly exhaustive?: boolean;
}

export interface Comparison {
  readonly subject: Subject;
  readonly name: string;
  readonly status: Status;
  readonly changes: readonly Change[];
  /** Of `live`; of `approved` when it was removed. */
  readonly digest: string;
  readonly live?: Approvable;
  /** The variant that `live` matches, or is nearest to. */
  readonly approved?: Approvable;
}

/** One entry for each distinct thing that is listed, and for each pinned name that isn't. */
export function compare(pins: Approvals & Marked, listing: Listing): Comparison[] {
  const { tools, prompts, instructions, partial, exhaustive } = listing;
  const catalogs = new PinSet(exhaustive ? { ...pins, optional: [] } : pins);
  const all = [
    ...(tools ? compareDescriptors(catalogs.tools, tools) : []),
    ...(prompts && catalogs.prompts ? compareDescriptors(catalogs.prompts, prompts) : []),
    ...(instructions && pins.instructions ? compareInstructions(pins.instructions, instructions) : []),
  ];
  const distinct = new Map(all.map((entry) => [`${entry.subject} ${entry.digest}`, entry]));
  return [...distinct.values()].filter(({ status }) => !(partial && status === 'removed'));
}

/** An equivalent is no drift: clients get the approved descriptor in its place. */
export function isDrift({ status }: Comparison): boolean {
  return status !== 'approved' && status !== 'equivalent';
}

function compareDescriptors(catalog: Catalog, listed: readonly Descriptor[]): Comparison[] {
  const subject = catalog.kind;
  const judged = listed.map((live): Comparison => {
    const { name, status, changes, digest, approved } = catalog.classify(live);
    return { subject, name, status, changes, digest, live, approved: approved?.descriptor };
  });
  const removed = catalog
    .missingFrom(new Set(listed.map(nameOf)))
    .flatMap((name) => catalog.variants(name).slice(0, 1))
    .map(({ descriptor }) => removal(subject, descriptor));
  return [...judged, ...removed];
}

function compareInstructions(pinned: readonly string[], listed: readonly string[]): Comparison[] {
  const [newest] = pinned;
  if (listed.length === 0) return newest === undefined ? [] : [removal('instructions', newest)];
  return listed.map((live) => {
    const entry = { subject: 'instructions', name: nameOf(live), digest: digestOf(live), live } as const;
    if (pinned.includes(live)) return { ...entry, status: 'approved', changes: [], approved: live };
    return newest === undefined
      ? { ...entry, status: 'unpinned', changes: [] }
      : { ...entry, status: 'drifted', changes: ['description_changed'], approved: newest };
  });
}

function removal(subject: Subject, approved: Approvable): Comparison {
  const name = nameOf(approved);
  return { subject, name, status: 'removed', changes: [], digest: digestOf(approved), approved };
}
