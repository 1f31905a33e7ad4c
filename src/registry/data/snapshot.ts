import { digestOf } from '../../drift/descriptor.js';
import { PinSet, type Approvals, type Marked } from '../../drift/pin-set.js';
import { pinnedOf } from '../../drift/review/approval.js';
import { nameKeyOf, nameOf, SUBJECTS, type Approvable, type Subject } from '../../drift/review/compare.js';

/** Names one descriptor or text, whatever characters it holds. */
export interface Ref {
  readonly subject: Subject;
  readonly digest: string;
}

export interface Entry extends Ref {
  readonly name: string;
  readonly value: Approvable;
  /** As in a lock file: the server shows it to some clients only. */
  readonly optional?: boolean;
}

export interface Pin extends Entry {
  /** The version that approved it. */
  readonly since: number;
}

export const keyOf = ({ subject, digest }: Ref) => `${subject} ${digest}`;

export function entryOf(subject: Subject, value: Approvable): Entry {
  return { subject, value, name: nameOf(value), digest: digestOf(value) };
}

export function entriesOf(approvals: Approvals & Marked): Entry[] {
  const marked = new Set(approvals.optional?.map(nameKeyOf));
  return SUBJECTS.flatMap((subject) =>
    pinnedOf(approvals, subject).map((value) => entryOf(subject, value)),
  ).map((entry) => ({ ...entry, optional: marked.has(nameKeyOf(entry)) }));
}

export function approvalsOf(entries: readonly Entry[]): Required<Approvals> & Marked {
  const values = (wanted: Subject) =>
    entries.flatMap(({ subject, value }) => (subject === wanted ? [value] : []));
  const optional = entries.flatMap(({ subject, name, optional }) => (optional ? [{ subject, name }] : []));
  return {
    tools: values('tool'),
    prompts: values('prompt'),
    instructions: values('instructions'),
    ...(optional.length > 0 && { optional }),
  } as Required<Approvals> & Marked;
}

export function byName<Item extends Pick<Entry, 'subject' | 'name'>>(
  items: Iterable<Item>,
): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(nameKeyOf(item));
    if (group) group.push(item);
    else groups.set(nameKeyOf(item), [item]);
  }
  return groups;
}

/** One version of one asset. Immutable. */
export class Snapshot {
  readonly approvals: Required<Approvals> & Marked;
  readonly pinSet: PinSet;
  readonly #byKey: Map<string, Pin>;
  readonly #byName: Map<string, Pin[]>;

  constructor(
    readonly assetId: string,
    readonly version: number,
    readonly pins: readonly Pin[],
  ) {
    this.approvals = approvalsOf(pins);
    this.pinSet = new PinSet(this.approvals);
    this.#byKey = new Map(pins.map((pin) => [keyOf(pin), pin]));
    this.#byName = byName(pins);
  }

  find(ref: Ref): Pin | undefined {
    return this.#byKey.get(keyOf(ref));
  }

  /** The approved variants that share an entry's name. */
  variants(entry: Pick<Entry, 'subject' | 'name'>): readonly Pin[] {
    return this.#byName.get(nameKeyOf(entry)) ?? [];
  }

  /** What going to other entries would add and take away. */
  difference(next: readonly Entry[]): { added: Entry[]; removed: Entry[] } {
    const kept = new Set(next.map(keyOf));
    return {
      added: next.filter((entry) => !this.find(entry)),
      removed: this.pins.filter((pin) => !kept.has(keyOf(pin))),
    };
  }
}
