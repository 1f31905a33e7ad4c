import { canonicalJson } from '../base/canonical.js';
import type { Json } from '../base/json.js';
import {
  CONTRACT_FIELDS,
  digestOf,
  type Change,
  type ContractChange,
  type Descriptor,
  type DescriptorKind,
} from './descriptor.js';

/** One approved descriptor. Its digest waits for first use, so that thousands of assets load quickly. */
export class Variant {
  #digest: string | undefined;

  constructor(readonly descriptor: Descriptor) {}

  get digest(): string {
    return (this.#digest ??= digestOf(this.descriptor));
  }
}

export type Verdict = {
  readonly name: string;
  /** Of the live descriptor. */
  readonly digest: string;
  readonly changes: readonly Change[];
} & (
  | { readonly status: 'unpinned'; readonly approved?: undefined }
  | {
      readonly status: 'approved' | 'equivalent' | 'drifted';
      /** The variant that it matches, or is nearest to. */
      readonly approved: Variant;
    }
);

/** The approved descriptors of one kind, by name. */
export class Catalog {
  readonly #variants = new Map<string, Variant[]>();
  #digest: string | undefined;

  constructor(
    readonly kind: DescriptorKind,
    descriptors: readonly Descriptor[],
    private readonly optional: ReadonlySet<string> = new Set(),
  ) {
    for (const descriptor of descriptors) {
      this.#variants.getOrInsert(descriptor.name, []).push(new Variant(descriptor));
    }
  }

  get size(): number {
    return this.#variants.size;
  }

  /** Names all that it holds, in whatever order. */
  get digest(): string {
    const variants = () => [...this.#variants.values()].flat();
    return (this.#digest ??= digestOf(
      variants()
        .map((variant) => variant.digest)
        .sort(),
    ));
  }

  names(): string[] {
    return [...this.#variants.keys()];
  }

  has(name: string): boolean {
    return this.#variants.has(name);
  }

  variants(name: string): readonly Variant[] {
    return this.#variants.get(name) ?? [];
  }

  classify(live: Descriptor): Verdict {
    const { name } = live;
    const digest = digestOf(live);
    const variants = this.variants(name);
    const same = variants.find((variant) => variant.digest === digest);
    if (same) return { name, digest, status: 'approved', changes: [], approved: same };

    const [nearest] = variants
      .map((approved) => ({ approved, changes: contractChanges(this.kind, approved.descriptor, live) }))
      .sort((a, b) => a.changes.length - b.changes.length);
    if (!nearest) return { name, digest, status: 'unpinned', changes: [] };
    return nearest.changes.length > 0
      ? { name, digest, status: 'drifted', ...nearest }
      : { name, digest, status: 'equivalent', changes: ['metadata_changed'], approved: nearest.approved };
  }

  /** Pinned names that a complete list lacks, and should have. */
  missingFrom(listed: ReadonlySet<string>): string[] {
    return this.names().filter((name) => !listed.has(name) && !this.optional.has(name));
  }
}

/** Empty exactly when two descriptors of one name have the same contract hash. */
function contractChanges(kind: DescriptorKind, before: Descriptor, after: Descriptor): ContractChange[] {
  return CONTRACT_FIELDS[kind]
    .filter(({ field, reduce }) => {
      // Most fields are unchanged to the letter, which is much cheaper to see.
      if (JSON.stringify(before[field]) === JSON.stringify(after[field])) return false;
      const form = (value: Json | undefined) =>
        value === undefined ? undefined : canonicalJson(reduce ? reduce(value) : value);
      return form(before[field]) !== form(after[field]);
    })
    .map(({ change }) => change);
}
