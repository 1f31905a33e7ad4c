import type { Clock } from '../base/clock.js';
import type { Catalog } from '../drift/catalog.js';
import { contractHash, type Change, type DescriptorKind } from '../drift/descriptor.js';

/** How long a tool must stay as approved before its calls pass again, so that a server can't flap its way out. */
export const QUIET_PERIOD_MS = 60_000;

export interface Sighting {
  readonly digest: string;
  readonly contract: string;
  readonly changes: readonly Change[];
}

export interface QuarantineEntry {
  readonly kind: DescriptorKind;
  readonly name: string;
  /** The unapproved variant that was seen last. */
  readonly sighting: Sighting;
  /** Of every variant since the quarantine began, so that a milder one can't hide a worse. */
  readonly changes: readonly Change[];
  lastDriftAt: number;
  /** The approved descriptor was listed after the last drift. */
  backAsApproved: boolean;
}

/** The pinned tools and prompts of one asset that were last seen drifted, whatever the mode did about it. */
export class Quarantine {
  readonly #entries = {
    tool: new Map<string, QuarantineEntry>(),
    prompt: new Map<string, QuarantineEntry>(),
  };

  constructor(
    private readonly clock: Clock,
    saved: readonly QuarantineEntry[] = [],
    /** Called when `entries()` is worth saving again; urgently when that refuses calls which passed before. */
    private readonly changed: (isUrgent: boolean) => void = () => undefined,
  ) {
    for (const entry of saved) this.#entries[entry.kind].set(entry.name, entry);
  }

  get isEmpty(): boolean {
    return this.#entries.tool.size + this.#entries.prompt.size === 0;
  }

  entries(): QuarantineEntry[] {
    return [...this.#entries.tool.values(), ...this.#entries.prompt.values()].filter(
      (entry) => !this.#lift(entry),
    );
  }

  /** The change classes of the drift that holds a name; undefined when it is free. */
  changesOf(kind: DescriptorKind, name: string): readonly Change[] | undefined {
    const entry = this.#entries[kind].get(name);
    return entry && !this.#lift(entry) ? entry.changes : undefined;
  }

  sawDrift(kind: DescriptorKind, name: string, sighting: Sighting): void {
    const lastDriftAt = this.clock();
    const entry = this.#entries[kind].get(name);
    if (entry?.sighting.digest === sighting.digest && !entry.backAsApproved) {
      entry.lastDriftAt = lastDriftAt;
      return;
    }
    const before = this.changesOf(kind, name);
    const isWorse = !before || sighting.changes.some((change) => !before.includes(change));
    const changes = isWorse ? [...new Set([...(before ?? []), ...sighting.changes])] : before;
    this.#entries[kind].set(name, { kind, name, sighting, changes, lastDriftAt, backAsApproved: false });
    this.changed(isWorse);
  }

  sawApproved(kind: DescriptorKind, names: ReadonlySet<string>): void {
    for (const entry of this.#entries[kind].values()) {
      if (entry.backAsApproved || !names.has(entry.name)) continue;
      entry.backAsApproved = true;
      this.changed(false);
    }
  }

  /** Forgets the variants that are now approved, and the names that are no longer pinned. */
  pinsChanged(catalog: Catalog): void {
    for (const { kind, name } of this.#entries[catalog.kind].values()) {
      const contracts = catalog.variants(name).map(({ descriptor }) => contractHash(kind, descriptor));
      if (contracts.length > 0) this.approve(kind, name, ({ contract }) => contracts.includes(contract));
      else this.#remove(kind, name);
    }
  }

  approve(kind: DescriptorKind, name: string, isApproved: (sighting: Sighting) => boolean): void {
    const entry = this.#entries[kind].get(name);
    if (entry && isApproved(entry.sighting)) this.#remove(kind, name);
  }

  #lift(entry: QuarantineEntry): boolean {
    const quiet = entry.backAsApproved && this.clock() - entry.lastDriftAt >= QUIET_PERIOD_MS;
    if (quiet) this.#remove(entry.kind, entry.name);
    return quiet;
  }

  #remove(kind: DescriptorKind, name: string): void {
    this.#entries[kind].delete(name);
    this.changed(false);
  }
}
