import { Context, type Origin } from './context.js';
import type { Filter } from './filter.js';
import { wiringFault, type Direction, type Headers, type Proxy } from './http.js';
import { unchecked } from './refusal.js';
import { isListening } from './reply/list-changed.js';
import { ReplySide } from './reply/reply-side.js';
import { RequestSide } from './request/request-side.js';

/** One HTTP request and its reply: parts of them in, answers to the proxy out, one part at a time. */
export class Exchange {
  private readonly context: Context;
  private readonly request: RequestSide;
  private reply: ReplySide | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private isClosed = false;
  private wasForwarded = false;

  constructor(
    filter: Filter,
    origin: Origin,
    requestHeaders: Headers,
    proxy: Proxy,
    /** Told of a bug. Only this exchange fails. */
    private readonly onBug: (caught: unknown) => void,
  ) {
    this.context = new Context(filter, origin, requestHeaders, proxy, (step) => this.schedule(step));
    this.request = new RequestSide(this.context);
  }

  /** It waits for whatever the server has to say, and so would never drain. */
  get isListening(): boolean {
    return this.reply !== undefined && isListening(this.context);
  }

  start(isLast: boolean): void {
    const { fault } = this.context.origin.wiring;
    this.schedule(() => (fault === undefined ? this.request.headers(isLast) : this.miswired(fault)));
  }

  replyHeaders(headers: Headers, isLast: boolean): void {
    this.schedule(async () => {
      const { context } = this;
      const status = Number(headers.get(':status'));
      const { fault, replyBodies } = context.origin.wiring;
      if (fault !== undefined) return this.miswired(fault);
      // An Envoy that doesn't say how it is set up shows it only by what it leaves out.
      if (replyBodies === undefined && status < 400 && this.request.isAwaitingBody) {
        return this.miswired(wiringFault(['processing_mode.request_body_mode must be BUFFERED']));
      }
      await context.watcher?.replyHeaders(status, headers);
      this.reply = new ReplySide(context, headers, !isLast);
      this.reply.start();
    });
  }

  body(direction: Direction, chunk: Buffer, isLast: boolean): void {
    this.schedule(() => this.sideOf(direction)?.chunk(chunk, isLast));
  }

  trailers(direction: Direction, trailers: Headers): void {
    this.schedule(() => this.sideOf(direction)?.trailers(trailers));
  }

  /** Runs a step once all before it are done. */
  schedule(step: () => unknown): void {
    this.queue = this.queue.then(() => (this.isClosed ? undefined : step())).catch(this.onBug);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.wasForwarded = this.request.isForwarded;
    this.release();
    // A step may be under way, and may yet take bytes or make a charge.
    this.queue = this.queue
      .then(() => {
        this.release();
        this.context.watcher?.end(this.wasForwarded);
      })
      .catch(this.onBug);
  }

  private release(): void {
    this.request.close();
    this.reply?.close();
  }

  private sideOf(direction: Direction): RequestSide | ReplySide | undefined {
    const side = direction === 'request' ? this.request : this.reply;
    if (!side) this.miswired(wiringFault(['processing_mode.response_header_mode must be SEND']));
    return side;
  }

  private miswired(fault: string): void {
    this.context.withdraw(unchecked(fault), 500);
  }
}
