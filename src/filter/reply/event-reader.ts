import { setImmediate as nextTurn } from 'node:timers/promises';
import { EventSplitter } from '../../mcp/event-splitter.js';
import { messageEvent } from '../../mcp/server-event.js';
import { joined } from '../../mcp/splice.js';
import type { Coding } from '../body/coding.js';
import { HeldBytes } from '../body/held-bytes.js';
import { rpcError, type Refusal } from '../refusal.js';
import { EventJudge } from './event-judge.js';
import { isListening, ListChangedNotifier } from './list-changed.js';
import type { BodyReader, ReplyState, Step } from './reader.js';

/** How long a chunk of countless events may keep other exchanges waiting. */
const TURN_MS = 10;

/** An event stream, passed on event by event. In `enforce` it leaves without its compression. */
export class EventReader implements BodyReader {
  private readonly splitter = new EventSplitter();
  private readonly unfinished: HeldBytes;
  private readonly events: EventJudge;
  private readonly notifier: ListChangedNotifier | undefined;
  /** Judged, and not yet in a step. */
  private output: Buffer[] = [];
  private isChanged = false;
  private hasBegun: boolean;

  constructor(
    private readonly reply: ReplyState,
    private readonly coding: Coding | undefined,
  ) {
    const { context } = reply;
    this.unfinished = this.newHolder();
    this.events = new EventJudge(reply);
    // Only a legacy stream and a subscription have an opening event.
    this.hasBegun =
      context.method === 'GET' &&
      (context.headers.has('mcp-session-id') || context.headers.has('mcp-protocol-version'));
    this.notifier = isListening(context) ? new ListChangedNotifier(context) : undefined;
  }

  get isHolding(): boolean {
    return this.unfinished.length > 0;
  }

  async read(chunk: Buffer, isLast: boolean): Promise<Step> {
    const text = this.coding ? await this.inflate(this.coding, chunk) : chunk;
    this.isChanged = this.coding !== undefined;
    // A client expects the endpoint, or the acknowledgement of its subscription, first.
    if (this.hasBegun) this.insert(this.notifier?.take() ?? []);

    let at = 0;
    let turnEndsAt: number | undefined;
    for (const cut of this.splitter.cuts(text)) {
      if (at > 0 && performance.now() > (turnEndsAt ??= performance.now() + TURN_MS)) {
        await nextTurn();
        turnEndsAt = undefined;
      }
      await this.finishEvent(text.subarray(at, cut));
      at = cut;
    }
    this.unfinished.add(text.subarray(at));
    if (isLast) {
      // Some clients take a last event that lacks its blank line.
      const lacksEnd = this.isHolding;
      if (lacksEnd) await this.finishEvent(text.subarray(0, 0));
      const errors = this.events.atEnd();
      this.insert(lacksEnd && errors.length > 0 ? [Buffer.from('\n\n'), ...errors] : errors);
    }

    const { output, isChanged, isHolding } = this;
    if (isHolding && output.length === 0 && !isChanged) return undefined;
    this.output = [];
    return { output: () => joined(output), isChanged, isPartial: isHolding };
  }

  failure(refusal: Refusal): Buffer {
    const ids = this.events.idsAnsweredBy(this.unfinished.view());
    const errors = (ids.length > 0 ? ids : [undefined]).map((id) => messageEvent(rpcError(id, refusal)));
    return Buffer.concat([...this.output, ...errors]);
  }

  close(): void {
    this.unfinished.clear();
    this.coding?.close();
    this.events.close();
  }

  private async finishEvent(tail: Buffer): Promise<void> {
    this.unfinished.add(tail);
    const bytes = this.unfinished.view();
    const replacement = await this.events.judge(bytes);
    this.unfinished.clear();
    this.hasBegun ||= bytes.includes('data');
    this.isChanged ||= replacement !== undefined;
    this.append(replacement ?? bytes);
  }

  /** Neighbouring slices are joined, so that a chunk of countless tiny events costs no more than its size. */
  private append(bytes: Buffer): void {
    const last = this.output.at(-1);
    if (last?.buffer === bytes.buffer && last.byteOffset + last.length === bytes.byteOffset) {
      this.output[this.output.length - 1] = Buffer.from(
        last.buffer,
        last.byteOffset,
        last.length + bytes.length,
      );
    } else {
      this.output.push(bytes);
    }
  }

  private insert(events: readonly Buffer[]): void {
    this.output.push(...events);
    this.isChanged ||= events.length > 0;
  }

  private async inflate(coding: Coding, chunk: Buffer): Promise<Buffer> {
    const text = this.newHolder();
    try {
      await coding.decode(chunk, (piece) => text.add(piece));
      return text.view();
    } finally {
      text.clear();
    }
  }

  private newHolder(): HeldBytes {
    const { filter, origin } = this.reply.context;
    return new HeldBytes(filter.budget, origin.asset.policy.limits.maxMessageBytes);
  }
}
