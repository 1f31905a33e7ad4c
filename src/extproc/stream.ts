import { status } from '@grpc/grpc-js';
import { NO_BYTES } from '../filter/body/held-bytes.js';
import { Exchange } from '../filter/exchange.js';
import type { Filter } from '../filter/filter.js';
import type { BodyMode, Direction, HeaderChanges, LocalReply, Proxy } from '../filter/http.js';
import type { AssetDirectory } from '../pins/asset.js';
import type { Call, CallListener } from './call.js';
import { BodySendMode, type HttpBody, type ProcessingRequest, type ProcessingResponse } from './protocol.js';
import { headersOf, originOf } from './requests.js';
import {
  bodyResponse,
  headersResponse,
  immediateResponse,
  trailersResponse,
  type BodyModes,
} from './responses.js';

export interface StreamHost {
  readonly filter: Filter;
  readonly assets: AssetDirectory;
  onBug(caught: unknown): void;
  /** `seconds` is how long the exchange's messages waited for their answers, in all. */
  onClose(seconds: number): void;
}

/** One gRPC stream, which is one HTTP exchange. It only translates. */
export class ProcessorStream implements Proxy, CallListener {
  private exchange: Exchange | undefined;
  private requestBodyMode: number | undefined;
  private isClosed = false;
  private unanswered = 0;
  private busySince = 0;
  private busyMs = 0;

  constructor(
    private readonly call: Call,
    private readonly host: StreamHost,
    private readonly forget: () => void,
  ) {}

  get isListening(): boolean {
    return this.exchange?.isListening ?? false;
  }

  receive(message: ProcessingRequest): void {
    try {
      if (!this.isClosed) this.dispatch(message);
    } catch (caught) {
      this.fail(caught);
    }
  }

  // Envoy half-closes or resets a stream when it is done with it. Both are normal ends.
  halfClosed(): void {
    if (this.exchange) this.exchange.schedule(() => this.finish());
    else this.finish();
  }

  gone(): void {
    this.close();
  }

  continueHeaders(direction: Direction, changes?: HeaderChanges, bodyMode?: BodyMode): void {
    this.send(headersResponse(direction, changes, this.overrideFor(direction, bodyMode)));
  }

  continueBody(direction: Direction, replacement?: Buffer, changes?: HeaderChanges): void {
    this.send(bodyResponse(direction, replacement, changes));
  }

  continueTrailers(direction: Direction, changes?: HeaderChanges): void {
    this.send(trailersResponse(direction, changes));
  }

  respond(reply: LocalReply): void {
    this.send(immediateResponse(reply));
    // With `disable_immediate_response` Envoy would go on after an OK; otherwise it has stopped listening.
    this.abort('answered by driftgate');
  }

  /** Envoy passes the rest unchecked after an OK, so anything unfinished ends with an error. */
  abort(reason: string): void {
    if (this.close()) this.call.end(status.ABORTED, reason);
  }

  release(): void {
    if (this.close()) this.call.end(status.OK, 'OK');
  }

  private dispatch(message: ProcessingRequest): void {
    if (this.unanswered++ === 0) this.busySince = performance.now();
    const { exchange } = this;
    if (!exchange) return this.begin(message);
    const { responseHeaders, requestBody, responseBody, requestTrailers, responseTrailers } = message;
    if (responseBody) exchange.body('reply', bytesOf(responseBody), responseBody.endOfStream);
    else if (requestBody) exchange.body('request', bytesOf(requestBody), requestBody.endOfStream);
    else if (responseHeaders)
      exchange.replyHeaders(headersOf(responseHeaders.headers), responseHeaders.endOfStream);
    else if (requestTrailers) exchange.trailers('request', headersOf(requestTrailers.trailers));
    else if (responseTrailers) exchange.trailers('reply', headersOf(responseTrailers.trailers));
    else this.abort('an ext_proc message of an unknown kind');
  }

  private begin(first: ProcessingRequest): void {
    const { filter, assets } = this.host;
    const origin = originOf(first, this.call.metadata, assets);
    const headers = headersOf(first.requestHeaders?.headers ?? null);
    this.requestBodyMode = first.protocolConfig?.requestBodyMode;
    this.exchange = new Exchange(filter, origin, headers, this, (caught) => this.fail(caught));
    // When an earlier filter answers a request, as authentication does with 401, we see only the reply.
    const { requestHeaders, responseHeaders } = first;
    if (responseHeaders)
      this.exchange.replyHeaders(headersOf(responseHeaders.headers), responseHeaders.endOfStream);
    else this.exchange.start(requestHeaders?.endOfStream ?? true);
  }

  private overrideFor(direction: Direction, wish: BodyMode | undefined): BodyModes | undefined {
    // An Envoy that doesn't say how it is set up is asked for what we need.
    const isAsked = direction === 'request' ? this.requestBodyMode === undefined : wish !== undefined;
    if (!isAsked) return undefined;
    return {
      requestBodyMode: this.requestBodyMode ?? BodySendMode.BUFFERED,
      responseBodyMode: wish === 'whole' ? BodySendMode.BUFFERED : BodySendMode.STREAMED,
    };
  }

  private send(response: ProcessingResponse): void {
    if (this.isClosed) return;
    this.call.send(response);
    if (--this.unanswered === 0) this.busyMs += performance.now() - this.busySince;
  }

  private finish(): void {
    if (this.unanswered > 0) this.abort('the stream ended in the middle of a message');
    else this.release();
  }

  private fail(caught: unknown): void {
    this.host.onBug(caught);
    this.abort('internal error');
  }

  /** Whether it was still open. */
  private close(): boolean {
    if (this.isClosed) return false;
    this.isClosed = true;
    this.exchange?.close();
    this.forget();
    this.host.onClose(this.busyMs / 1000);
    return true;
  }
}

function bytesOf({ body }: HttpBody): Buffer {
  return Array.isArray(body) ? NO_BYTES : body;
}
