import type { Logger } from 'pino';
import type { Clock } from '../base/clock.js';
import type { PinSet } from '../drift/pin-set.js';

/** Keeps an asset's pins current, from a lock file or a registry. */
export interface PinSource {
  /** Why the last attempt to load failed. */
  readonly problem: string | undefined;
  readonly isStale: boolean;
  /** When a registry last confirmed the pins. */
  readonly confirmedAt?: number | undefined;
  /** Loads what is on disk. Never rejects: a failure is its `problem`. */
  open(): Promise<void>;
  /** Resolves once the first fetch has ended, in whichever way. */
  refresh?(): Promise<void>;
  close(): Promise<void>;
}

/** The asset that a source serves. */
export interface PinConsumer {
  readonly clock: Clock;
  /** Its lines name the asset. */
  readonly log: Logger;
  hasPins(): boolean;
  setPins(pins: PinSet): void;
  reportStale(note: string): void;
}
