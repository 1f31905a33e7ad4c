import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const MIN_PAUSE_MS = 100;
/** Keeps the cost of watching near 1% of a core, however many files there are. */
const PAUSE_PER_FILE_MS = 3;

interface Watch {
  readonly path: string;
  readonly changed: () => Promise<void>;
  stamp: string;
}

/** Differs after any change of what a path leads to. */
export async function stampOf(path: string): Promise<string> {
  try {
    const { ino, size, mtimeMs, ctimeMs } = await stat(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return 'absent';
  }
}

/**
 * Watches paths by polling. Unlike change notification, that follows a rename over the file, a ConfigMap's swap
 * of its `..data` link and a folder that is made anew, and works on network and container mounts.
 */
export class FileWatcher {
  readonly #watches = new Set<Watch>();
  #polling = false;

  /**
   * With a stamp taken before the file was read, no change is missed. `changed` must not reject; it is awaited, so its
   * runs never overlap. The result ends the watch.
   */
  watch(path: string, stamp: string, changed: () => Promise<void>): () => void {
    const watch = { path, changed, stamp };
    this.#watches.add(watch);
    if (!this.#polling) void this.#poll();
    return () => void this.#watches.delete(watch);
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    while (this.#watches.size > 0) {
      await pause(Math.max(MIN_PAUSE_MS, this.#watches.size * PAUSE_PER_FILE_MS));
      const touched = new Map<Watch, string>();
      for (const watch of this.#watches) {
        const stamp = await stampOf(watch.path);
        if (stamp !== watch.stamp) touched.set(watch, stamp);
      }
      if (touched.size > 0) await this.#reportSettled(touched);
    }
    this.#polling = false;
  }

  /** Half of a file that is being written in place may be valid too, so a change counts once it has stopped. */
  async #reportSettled(touched: Map<Watch, string>): Promise<void> {
    await pause(MIN_PAUSE_MS);
    for (const [watch, stamp] of touched) {
      if (stamp !== (await stampOf(watch.path)) || !this.#watches.has(watch)) continue;
      watch.stamp = stamp;
      await watch.changed();
    }
  }
}

function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}
