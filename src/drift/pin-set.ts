import { Catalog } from './catalog.js';
import { digestOf, type Descriptor } from './descriptor.js';

/** What was approved for one server. Descriptors that share a name are variants of it. */
export interface Approvals {
  readonly tools: readonly Descriptor[];
  /** Absent: the source doesn't pin prompts. Empty: none is approved. */
  readonly prompts?: readonly Descriptor[];
  /** Approved variants of the text; absent and empty as for `prompts`. */
  readonly instructions?: readonly string[];
}

/** Approvals, indexed for judging. Immutable: a change of pins is a new object. */
export class PinSet {
  readonly tools: Catalog;
  readonly prompts: Catalog | undefined;
  #digest: string | undefined;

  constructor(
    readonly approvals: Approvals,
    /** The registry's name for this version. */
    readonly version?: string,
  ) {
    this.tools = new Catalog('tool', approvals.tools);
    this.prompts = approvals.prompts && new Catalog('prompt', approvals.prompts);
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
