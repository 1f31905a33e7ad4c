import { Catalog } from './catalog.js';
import { digestOf, type Descriptor, type DescriptorKind } from './descriptor.js';

/** What was approved for one server. Descriptors that share a name are variants of it. */
export interface Approvals {
  readonly tools: readonly Descriptor[];
  /** Absent: the source doesn't pin prompts. Empty: none is approved. */
  readonly prompts?: readonly Descriptor[];
  /** Approved variants of the text; absent and empty as for `prompts`. */
  readonly instructions?: readonly string[];
}

export interface Marked {
  /** Names that the server shows to some clients only, so that a list without them has lost nothing. */
  readonly optional?: readonly Named[];
}

export interface Named {
  readonly subject: DescriptorKind;
  readonly name: string;
}

export function namesOf(subject: DescriptorKind, among: readonly Named[] = []): Set<string> {
  return new Set(among.filter((each) => each.subject === subject).map(({ name }) => name));
}

/** Approvals, indexed for judging. Immutable: a change of pins is a new object. */
export class PinSet {
  readonly tools: Catalog;
  readonly prompts: Catalog | undefined;
  #digest: string | undefined;

  constructor(
    readonly approvals: Approvals & Marked,
    /** The registry's name for this version. */
    readonly version?: string,
  ) {
    this.tools = new Catalog('tool', approvals.tools, namesOf('tool', approvals.optional));
    this.prompts =
      approvals.prompts && new Catalog('prompt', approvals.prompts, namesOf('prompt', approvals.optional));
  }

  /** Names everything that is approved, whatever its order or source. */
  get digest(): string {
    return (this.#digest ??= digestOf({
      tools: this.tools.digest,
      prompts: this.prompts?.digest ?? null,
      instructions: this.approvals.instructions?.toSorted() ?? null,
    }));
  }

  allowsInstructions(text: string): boolean {
    return this.approvals.instructions?.includes(text) ?? true;
  }
}
