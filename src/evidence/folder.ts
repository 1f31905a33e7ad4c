import { randomUUID } from 'node:crypto';
import type { Clock } from '../base/clock.js';
import type { EventFields, EvidenceEvent } from './event.js';

export const FOLD_WINDOW_MS = 60_000;
const MAX_OPEN_FOLDS = 20_000;
const SWEEP_INTERVAL_MS = 1000;

/** An event whose repeats are being counted. */
export interface Fold {
  readonly id: string;
  readonly fields: EventFields;
  readonly closesAt: number;
  readonly emit: (event: EvidenceEvent) => void;
  repeats: number;
}

/** Folds that repeat together, as the findings of one list do. */
export interface FoldGroup {
  readonly folds: readonly Fold[];
  readonly generation: number;
  repeats: number;
}

/** Counts the repeats of each event for a minute, then emits one more event with that count. */
export class Folder {
  /** Oldest first. */
  readonly #folds = new Map<string, Fold>();
  readonly #timer = setInterval(() => this.sweep(), SWEEP_INTERVAL_MS).unref();
  #repeatedGroups: FoldGroup[] = [];
  /** Rises whenever folds close, which ends every group. */
  #generation = 0;

  constructor(private readonly clock: Clock) {}

  find(key: string): Fold | undefined {
    return this.#folds.get(key);
  }

  open(key: string, fields: EventFields, emit: Fold['emit']): Fold {
    const fold = { id: randomUUID(), fields, closesAt: this.clock() + FOLD_WINDOW_MS, emit, repeats: 0 };
    this.#folds.set(key, fold);
    return fold;
  }

  group(folds: readonly Fold[]): FoldGroup {
    return { folds, generation: this.#generation, repeats: 0 };
  }

  hasEnded(group: FoldGroup): boolean {
    return group.generation !== this.#generation;
  }

  /** Counts one repeat of every fold in a group, in constant time. False when the group has ended. */
  repeat(group: FoldGroup): boolean {
    if (this.hasEnded(group)) return false;
    if (group.repeats++ === 0) this.#repeatedGroups.push(group);
    return true;
  }

  /** Closes the oldest folds early when there are too many: that costs an extra event, and loses none. */
  trim(): void {
    if (this.#folds.size > MAX_OPEN_FOLDS) this.#closeWhile(() => this.#folds.size > MAX_OPEN_FOLDS / 2);
  }

  sweep(): void {
    const now = this.clock();
    this.#closeWhile((fold) => fold.closesAt <= now);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#closeWhile(() => true);
  }

  #closeWhile(isDue: (fold: Fold) => boolean): void {
    for (const group of this.#repeatedGroups) {
      for (const fold of group.folds) fold.repeats += group.repeats;
      group.repeats = 0;
    }
    this.#repeatedGroups = [];
    for (const [key, fold] of this.#folds) {
      if (!isDue(fold)) return;
      this.#generation++;
      this.#folds.delete(key);
      if (fold.repeats > 0) {
        fold.emit({ ...fold.fields, id: randomUUID(), count: fold.repeats, repeat_of: fold.id });
      }
    }
  }
}
