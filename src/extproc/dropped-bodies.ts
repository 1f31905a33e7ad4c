const COLLECT_AFTER_BYTES = 3 * 1024 * 1024;

/**
 * Asks for a young collection, if the process may, once finished exchanges have dropped enough. V8 would wait for
 * 64 MiB of buffers, and by then run a full collection, which costs many times more.
 */
export class DroppedBodies {
  private bytes = 0;

  add(bytes: number): void {
    if ((this.bytes += bytes) < COLLECT_AFTER_BYTES) return;
    this.bytes = 0;
    // Later, when the exchange that is ending has let go of its own.
    setImmediate(() => globalThis.gc?.({ type: 'minor' }));
  }
}
