import type { BodyMode, Direction, HeaderChanges, Proxy } from '../http.js';
import { NO_BYTES } from './held-bytes.js';

export interface Patience {
  /** Envoy stops reading when unanswered chunks fill its buffer, which looks like a quiet server. */
  readonly quietMs: number;
  /** Envoy fails a request whose message goes unanswered for its `message_timeout`. */
  readonly totalMs: number;
}

/** Fits Envoy's default timeout of 200 ms. */
export const SHORT_PATIENCE: Patience = { quietMs: 20, totalMs: 100 };

/** Runs a step after the ones before it. */
export type Scheduler = (step: () => unknown) => void;

const WITHOUT_LENGTH: HeaderChanges = { remove: ['content-length'] };

/**
 * Answers the proxy for one direction. An answer can only replace its own chunk, so the start of a message that
 * isn't judged yet must be cleared, and sent back with its end. That copy is saved by leaving chunks unanswered
 * for a moment: if the message turns out clean, each just continues.
 */
export class Relay {
  /** Added to the next answer to a body. */
  lateChanges: HeaderChanges | undefined;
  private heldHeaders: (() => HeaderChanges) | undefined;
  private unanswered = 0;
  /** The unanswered chunks are judged, and wait only for the headers. */
  private arePassed = false;
  /** Chunks of the unfinished message were cleared. */
  private owesBytes = false;
  private timer: NodeJS.Timeout | undefined;
  private refreshesUntil = 0;

  constructor(
    private readonly proxy: Proxy,
    private readonly direction: Direction,
    private readonly schedule: Scheduler,
  ) {}

  get isHoldingHeaders(): boolean {
    return this.heldHeaders !== undefined;
  }

  continueHeaders(changes?: HeaderChanges, bodyMode?: BodyMode): void {
    this.proxy.continueHeaders(this.direction, changes, bodyMode);
  }

  /** Keeps the headers until `releaseHeaders`, `emit` or the end of patience, and only then asks for the changes. */
  holdHeaders(changes: () => HeaderChanges, patience: Patience): void {
    this.heldHeaders = changes;
    this.wait(patience);
  }

  releaseHeaders(): void {
    if (!this.heldHeaders) return;
    this.continueHeaders(this.heldHeaders());
    this.heldHeaders = undefined;
    if (this.arePassed) this.answer(undefined);
  }

  /** The newest chunk goes on as it is, and nothing is owed. */
  pass(): void {
    this.unanswered++;
    this.arePassed = true;
    if (!this.heldHeaders) this.answer(undefined);
  }

  /** The newest chunk is all part of an unfinished message. */
  hold(patience: Patience): void {
    this.unanswered++;
    if (this.owesBytes) this.answer(NO_BYTES);
    else this.wait(patience);
  }

  /** `output` stands for all that was held and the newest chunk, less the start of a next message if `isPartial`. */
  emit(output: () => Buffer, isChanged: boolean, isPartial = false): void {
    this.releaseHeaders();
    this.unanswered++;
    this.answer(isChanged || isPartial || this.owesBytes ? output() : undefined);
    this.owesBytes = isPartial;
  }

  close(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private wait({ quietMs, totalMs }: Patience): void {
    if (this.timer) {
      if (performance.now() < this.refreshesUntil) this.timer.refresh();
      return;
    }
    this.refreshesUntil = performance.now() + totalMs - quietMs;
    const giveUp = () => this.schedule(() => timer === this.timer && this.giveUp());
    const timer = (this.timer = setTimeout(giveUp, quietMs));
  }

  private giveUp(): void {
    this.releaseHeaders();
    this.owesBytes ||= this.unanswered > 0;
    this.answer(NO_BYTES);
  }

  private answer(replacement: Buffer | undefined): void {
    this.close();
    this.arePassed = false;
    for (; this.unanswered > 1; this.unanswered--) {
      this.proxy.continueBody(this.direction, replacement && NO_BYTES);
    }
    if (this.unanswered === 0) return;
    this.unanswered = 0;
    // Envoy fails a whole body whose length no longer matches its header.
    const changes = replacement ? merged(WITHOUT_LENGTH, this.lateChanges) : this.lateChanges;
    this.lateChanges = undefined;
    this.proxy.continueBody(this.direction, replacement, changes);
  }
}

export function merged(first: HeaderChanges, second: HeaderChanges | undefined): HeaderChanges {
  if (!second) return first;
  return {
    set: { ...first.set, ...second.set },
    remove: [...(first.remove ?? []), ...(second.remove ?? [])],
  };
}
