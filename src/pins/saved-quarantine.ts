import type { Logger } from 'pino';
import { z } from 'zod';
import type { Clock } from '../base/clock.js';
import { messageOf } from '../base/error.js';
import { CONTRACT_CHANGES } from '../drift/descriptor.js';
import { readState, writeState } from '../files/state-file.js';
import { Quarantine, type QuarantineEntry } from './quarantine.js';

const QUARANTINE_VERSION = 1;
/** A server whose lists never repeat must not cost a write for each. */
const SAVE_DELAY_MS = 1000;

const changes = z.array(z.enum([...CONTRACT_CHANGES, 'metadata_changed']));
const savedSchema = z.object({
  entries: z.array(
    z.object({
      kind: z.enum(['tool', 'prompt']),
      name: z.string(),
      sighting: z.object({ digest: z.string(), contract: z.string(), changes }),
      changes,
      lastDriftAt: z.number(),
      backAsApproved: z.boolean(),
    }),
  ),
});

/** Rejects when the file can't be read: to start without it would let calls of drifted tools through. */
export async function readQuarantine(path: string, clock: Clock): Promise<QuarantineEntry[]> {
  const saved = await readState(path, QUARANTINE_VERSION, savedSchema);
  // Repeats of a drift are not saved, so the last one may have come just before the restart.
  return saved?.entries.map((entry) => ({ ...entry, lastDriftAt: clock() })) ?? [];
}

/** A quarantine that is written to disk as it changes, one write at a time. */
export class SavedQuarantine {
  readonly quarantine: Quarantine;
  #saving: Promise<void> | undefined;
  #dirty = false;
  #delayed: NodeJS.Timeout | undefined;
  #failing = false;

  constructor(
    private path: string,
    entries: readonly QuarantineEntry[],
    clock: Clock,
    private readonly log: Logger,
  ) {
    this.quarantine = new Quarantine(clock, entries, (isUrgent) => {
      if (isUrgent) this.#changed();
      else this.#delayed ??= setTimeout(() => this.#changed(), SAVE_DELAY_MS).unref();
    });
  }

  moveTo(path: string): void {
    if (path === this.path) return;
    this.path = path;
    this.#changed();
  }

  async flush(): Promise<void> {
    if (this.#failing || this.#delayed) this.#changed();
    await this.#saving;
  }

  #changed(): void {
    clearTimeout(this.#delayed);
    this.#delayed = undefined;
    this.#dirty = true;
    this.#saving ??= this.#save();
  }

  async #save(): Promise<void> {
    // The rest of this list's changes go into the same write.
    await Promise.resolve();
    while (this.#dirty) {
      const entries = this.quarantine.entries();
      this.#dirty = false;
      try {
        await writeState(this.path, QUARANTINE_VERSION, { entries });
        this.#failing = false;
      } catch (caught) {
        if (!this.#failing) this.log.error({ error: messageOf(caught) }, 'the quarantine was not saved');
        this.#failing = true;
      }
    }
    this.#saving = undefined;
  }
}
