import { messageOf } from '../base/error.js';
import { PinSet } from '../drift/pin-set.js';
import { stampOf, type FileWatcher } from '../files/watcher.js';
import { readLockFile } from './lock-file.js';
import type { PinConsumer, PinSource } from './source.js';

/** Pins from a lock file, read again at each change. A broken edit leaves the last good pins in force. */
export class LockSource implements PinSource {
  problem: string | undefined;
  #unwatch: (() => void) | undefined;
  #reloading = Promise.resolve();

  constructor(
    private readonly path: string,
    private readonly watcher: FileWatcher,
    private readonly consumer: PinConsumer,
  ) {}

  get isStale(): boolean {
    return this.problem !== undefined && this.consumer.hasPins();
  }

  async open(): Promise<void> {
    const stamp = await stampOf(this.path);
    await this.#load();
    this.#unwatch = this.watcher.watch(this.path, stamp, () => (this.#reloading = this.#reload()));
  }

  async close(): Promise<void> {
    this.#unwatch?.();
    await this.#reloading;
  }

  async #load(): Promise<void> {
    try {
      this.consumer.setPins(new PinSet(await readLockFile(this.path)));
      this.problem = undefined;
    } catch (caught) {
      this.problem = messageOf(caught);
    }
  }

  async #reload(): Promise<void> {
    await this.#load();
    const { log } = this.consumer;
    if (this.problem === undefined) log.info({ lock: this.path }, 'lock file reloaded');
    else {
      const outcome = this.isStale ? 'keeping the last good pins' : 'the asset has no pins';
      log.error({ error: this.problem }, `lock file refused; ${outcome}`);
    }
  }
}
