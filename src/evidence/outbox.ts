import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { backoffMs } from '../base/backoff.js';
import type { Clock } from '../base/clock.js';
import { messageOf } from '../base/error.js';
import type { EvidenceEvent } from './event.js';
import type { Finding } from './finding.js';
import type { Metrics } from './metrics.js';
import type { SpoolBudget } from './spool-budget.js';
import { Spool, type Segment } from './spool.js';

const GATHER_MS = 20;
const SEGMENT_BYTES = 2 ** 17;
const MAX_UNSPOOLED_BYTES = 32 * 2 ** 20;
const MAX_EVENT_BYTES = 2 ** 20;
const MAX_RETRY_PAUSE_MS = 5000;
const CLOSING_GRACE_MS = 1000;

/** Resolves to false when the registry will never take this event. Rejects when it is worth trying again. */
export type PostEvent = (body: string, signal: AbortSignal) => Promise<boolean>;

export interface OutboxServices {
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly spoolBudget: SpoolBudget;
}

/** Brings one asset's events to its registry, in order and at least once. Each is on disk before it is sent. */
export class Outbox {
  readonly #spool: Spool;
  readonly #closed = new AbortController();
  #post: PostEvent | undefined;
  #unspooled: string[] = [];
  #unspooledBytes = 0;
  #spooling: Promise<void> | undefined;
  #sending: Promise<void> | undefined;
  #diskFailed = false;

  private constructor(
    private readonly asset: string,
    folder: string,
    private readonly services: OutboxServices,
  ) {
    this.#spool = new Spool(folder, services.clock);
  }

  static async open(asset: string, folder: string, services: OutboxServices): Promise<Outbox> {
    const outbox = new Outbox(asset, folder, services);
    await outbox.#spool.restore();
    services.spoolBudget.spools.add(outbox.#spool);
    return outbox;
  }

  get backlog(): number {
    return this.#unspooled.length + this.#spool.count;
  }

  /** With no destination new events are ignored, and those on disk stay there. */
  sendTo(post: PostEvent | undefined): void {
    this.#post = post;
    this.#startSending();
  }

  add(event: EvidenceEvent, observed: Finding['observed']): void {
    if (!this.#post) return;
    if (this.#unspooledBytes > MAX_UNSPOOLED_BYTES) {
      this.services.metrics.evidenceDropped.inc({ reason: 'spool_full' });
      return;
    }
    const timed = { ...event, time: new Date(this.services.clock()).toISOString() };
    const whole = JSON.stringify({ ...timed, observed });
    const body = whole.length > MAX_EVENT_BYTES ? JSON.stringify(timed) : whole;
    this.#unspooled.push(body);
    this.#unspooledBytes += body.length;
    this.#spooling ??= this.#spoolAll();
  }

  /** What a healthy registry doesn't take in a moment waits on disk for the next run. */
  async close(): Promise<void> {
    await this.#spooling;
    const deadline = setTimeout(() => this.#closed.abort(), CLOSING_GRACE_MS);
    await this.#sending;
    clearTimeout(deadline);
    this.#post = undefined;
    await this.#spool.saveProgress();
    this.services.spoolBudget.spools.delete(this.#spool);
  }

  async #spoolAll(): Promise<void> {
    await sleep(GATHER_MS);
    while (this.#unspooled.length > 0) {
      let count = 0;
      let bytes = 0;
      for (const body of this.#unspooled) {
        if (bytes >= SEGMENT_BYTES) break;
        bytes += body.length;
        count++;
      }
      await this.#append(this.#unspooled.slice(0, count));
      this.#unspooled.splice(0, count);
      this.#unspooledBytes -= bytes;
      await this.services.spoolBudget.enforce();
      this.#startSending();
    }
    this.#spooling = undefined;
  }

  async #append(events: readonly string[]): Promise<void> {
    try {
      await this.#spool.append(events);
      this.#diskFailed = false;
    } catch (caught) {
      if (!this.#diskFailed) this.#warn('evidence is held in memory, and a restart would lose it', caught);
      this.#diskFailed = true;
    }
  }

  #startSending(): void {
    if (this.#post && this.#spool.segments.length > 0) this.#sending ??= this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    for (let [oldest] = this.#spool.segments; oldest; [oldest] = this.#spool.segments) {
      if (!(await this.#sendSegment(oldest))) break;
    }
    this.#sending = undefined;
  }

  /** False when sending has to stop. */
  async #sendSegment(segment: Segment): Promise<boolean> {
    let events: readonly string[];
    try {
      events = await this.#spool.read(segment);
    } catch (caught) {
      this.#warn('spooled evidence is skipped', caught);
      this.services.metrics.evidenceDropped.inc({ reason: 'spool_unreadable' }, segment.left);
      this.#spool.forget(segment);
      return true;
    }
    for (const body of events) {
      if (segment.left <= 0) break;
      if (!(await this.#deliver(body))) return false;
      segment.left--;
    }
    await this.#spool.remove(segment);
    return true;
  }

  async #deliver(body: string): Promise<boolean> {
    const { metrics } = this.services;
    const { signal } = this.#closed;
    for (let failures = 1; this.#post && !signal.aborted; failures++) {
      try {
        if (await this.#post(body, signal)) metrics.evidenceSent.inc();
        else metrics.evidenceDropped.inc({ reason: 'rejected' });
        return true;
      } catch (caught) {
        if (failures === 1) this.#warn('evidence waits in the spool', caught);
        await sleep(backoffMs(failures, MAX_RETRY_PAUSE_MS), undefined, { signal }).catch(() => undefined);
      }
    }
    return false;
  }

  #warn(message: string, caught: unknown): void {
    this.services.log.warn({ asset: this.asset, error: messageOf(caught) }, message);
  }
}
