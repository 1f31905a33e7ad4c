import type { Metrics } from './metrics.js';
import type { Spool } from './spool.js';

/** Holds all assets' spools within one total. */
export class SpoolBudget {
  readonly spools = new Set<Spool>();

  constructor(
    private readonly maxBytes: number,
    private readonly metrics: Metrics,
  ) {}

  /** The largest spool gives up its newest events: a noisy asset costs the others nothing, and how an incident began is kept. */
  async enforce(): Promise<void> {
    for (;;) {
      const spools = [...this.spools];
      if (spools.reduce((sum, { bytes }) => sum + bytes, 0) <= this.maxBytes) return;
      const largest = spools.reduce((a, b) => (b.bytes > a.bytes ? b : a));
      const newest = largest.segments.at(-1);
      if (!newest) return;
      this.metrics.evidenceDropped.inc({ reason: 'spool_full' }, newest.left);
      newest.left = 0;
      await largest.remove(newest);
    }
  }
}
