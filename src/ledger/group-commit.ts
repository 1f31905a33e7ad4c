import { setImmediate as nextTurn } from 'node:timers/promises';
import { DriftgateError } from '../base/error.js';

/** Keeps one transaction's work on the event loop to a few milliseconds. */
const MAX_GROUP = 256;
export const MAX_WAITING = 20_000;

interface Waiting<Entry, Result> {
  readonly entry: Entry;
  resolve(result: Result): void;
  reject(reason: unknown): void;
}

/** Commits together all that arrived during the last commit, so that they share one fsync. */
export class GroupCommit<Entry, Result> {
  readonly #waiting: Waiting<Entry, Result>[] = [];
  #running: Promise<void> | undefined;

  /** `commit` returns one result for each entry. */
  constructor(private readonly commit: (entries: Entry[]) => Promise<Result[]>) {}

  submit(entry: Entry): Promise<Result> {
    if (this.#waiting.length >= MAX_WAITING) {
      return Promise.reject(new DriftgateError('unavailable', `${MAX_WAITING} writes wait for the store`));
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({ entry, resolve, reject });
      this.#running ??= this.#run();
    });
  }

  async idle(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    while (this.#waiting.length > 0) {
      await nextTurn();
      const group = this.#waiting.splice(0, MAX_GROUP);
      try {
        const results = await this.commit(group.map(({ entry }) => entry));
        group.forEach((waiting, index) => waiting.resolve(results[index] as Result));
      } catch (caught) {
        // Those behind would each wait out the same timeout.
        for (const waiting of [...group, ...this.#waiting.splice(0)]) waiting.reject(caught);
      }
    }
    this.#running = undefined;
  }
}
