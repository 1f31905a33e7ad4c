import { isDeepStrictEqual } from 'node:util';
import { backoffMs, jittered } from '../../base/backoff.js';
import { messageOf } from '../../base/error.js';
import { sha256 } from '../../base/sha256.js';
import type { PinSet } from '../../drift/pin-set.js';
import type { PinConsumer, PinSource } from '../source.js';
import type { A2dClient } from './client.js';
import {
  confirmLastKnownGood,
  readLastKnownGood,
  writeLastKnownGood,
  type KnownSpec,
} from './last-known-good.js';
import { parseSpec } from './replies.js';

const STALE_AFTER_INTERVALS = 3;
const MAX_RETRY_PAUSE_MS = { withPins: 30_000, without: 5000 };
/** After a restart an old copy is no news until the registry has had a moment to answer. */
const STALE_GRACE_MS = 2000;

/** Pins from a registry, refreshed in the background, with the last known good on disk. */
export class SpecSource implements PinSource {
  problem: string | undefined;
  confirmedAt: number | undefined;
  readonly #closed = new AbortController();
  readonly #intervalMs: number;
  #spec: KnownSpec | undefined;
  #saved: KnownSpec | undefined;
  #failures = 0;
  #refreshing = Promise.resolve();
  #refreshTimer: NodeJS.Timeout | undefined;
  #staleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly client: A2dClient,
    private readonly lkgPath: string,
    private readonly consumer: PinConsumer,
  ) {
    this.#intervalMs = client.settings.refreshIntervalSec * 1000;
  }

  get isStale(): boolean {
    return this.consumer.hasPins() && this.#msUntilStale() <= 0;
  }

  async open(): Promise<void> {
    try {
      const known = await readLastKnownGood(this.lkgPath);
      if (known) {
        this.#spec = this.#saved = known.spec;
        this.confirmedAt = Math.min(known.confirmedAt, this.consumer.clock());
        this.consumer.setPins(known.spec.pins);
      }
    } catch (caught) {
      this.consumer.log.error({ error: messageOf(caught) }, 'the last known good pins are refused');
    }
    this.#watchAge(Math.max(this.#msUntilStale(), STALE_GRACE_MS));
  }

  refresh(): Promise<void> {
    return (this.#refreshing = this.#refresh());
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#refreshing;
    clearTimeout(this.#refreshTimer);
    clearTimeout(this.#staleTimer);
  }

  async #refresh(): Promise<void> {
    let pauseMs = jittered(this.#intervalMs);
    try {
      await this.#accept(await this.#fetch());
    } catch (caught) {
      if (this.#closed.signal.aborted) return;
      this.#noteFailure(messageOf(caught));
      const longest = MAX_RETRY_PAUSE_MS[this.#spec ? 'withPins' : 'without'];
      pauseMs = backoffMs(this.#failures, Math.min(longest, this.#intervalMs));
    }
    this.#refreshTimer = setTimeout(() => void this.refresh(), pauseMs).unref();
  }

  async #fetch(): Promise<KnownSpec> {
    const known = this.#spec;
    const reply = await this.client.fetchSpec(known?.etag, this.#closed.signal);
    if (!reply) return known as KnownSpec;
    const { etag, body } = reply;
    const bodyDigest = sha256(body);
    if (bodyDigest === known?.bodyDigest) return etag === known.etag ? known : { ...known, etag };
    const pins = parseSpec(body);
    // A reply may differ only in a timestamp. New pins would drop the filter's memo, and what the PDP has said.
    return { pins: known && areSame(pins, known.pins) ? known.pins : pins, etag, bodyDigest };
  }

  async #accept(spec: KnownSpec): Promise<void> {
    const { log, clock } = this.consumer;
    if (spec.pins !== this.#spec?.pins) {
      this.consumer.setPins(spec.pins);
      log.info({ version: spec.pins.version, tools: spec.pins.tools.size }, 'spec loaded');
    } else if (this.problem !== undefined) log.info('the registry answers again');
    this.#spec = spec;
    this.problem = undefined;
    this.#failures = 0;
    this.confirmedAt = clock();
    this.#watchAge(this.#msUntilStale());

    try {
      if (spec !== this.#saved) await writeLastKnownGood(this.lkgPath, spec);
      this.#saved = spec;
      await confirmLastKnownGood(this.lkgPath, this.confirmedAt);
    } catch (caught) {
      this.#saved = undefined;
      log.error({ error: messageOf(caught) }, 'the last known good pins were not saved');
    }
  }

  #noteFailure(problem: string): void {
    this.#failures++;
    if (problem === this.problem) return;
    this.problem = problem;
    const outcome = this.consumer.hasPins() ? 'keeping the last known good pins' : 'the asset has no pins';
    this.consumer.log.warn(
      { url: `${this.client.settings.url}/spec`, error: problem },
      `refresh failed; ${outcome}`,
    );
  }

  #msUntilStale(): number {
    return (this.confirmedAt ?? 0) + STALE_AFTER_INTERVALS * this.#intervalMs - this.consumer.clock();
  }

  /** On a timer of its own, since a refresh may hang for longer than three intervals. */
  #watchAge(afterMs: number): void {
    clearTimeout(this.#staleTimer);
    this.#staleTimer = setTimeout(() => {
      const cause = this.problem ?? 'the registry has not answered';
      if (this.isStale)
        this.consumer.reportStale(`no refresh for ${STALE_AFTER_INTERVALS} intervals: ${cause}`);
      const remainingMs = this.#msUntilStale();
      this.#watchAge(remainingMs > 0 ? remainingMs : this.#intervalMs);
    }, afterMs).unref();
  }
}

/** The digest leaves out the marks of optional names. */
function areSame(a: PinSet, b: PinSet): boolean {
  return (
    a.version === b.version &&
    a.digest === b.digest &&
    isDeepStrictEqual(a.approvals.optional, b.approvals.optional)
  );
}
