import { DriftgateError } from '../../base/error.js';
import { HEADER_MISMATCH, PARSE_ERROR } from '../../mcp/error-codes.js';
import { hasForeignCharset, mediaOf } from '../../mcp/media-type.js';
import { idOf } from '../../mcp/message.js';
import { contradictingHeader } from '../../mcp/mirrored-headers.js';
import { readRequest, requestOutliner, withoutParams } from '../../mcp/request.js';
import { codingOf } from '../body/coding.js';
import { JsonBody } from '../body/json-body.js';
import { Relay, SHORT_PATIENCE } from '../body/relay.js';
import type { Context } from '../context.js';
import { wiringFault, type HeaderChanges, type LocalReply } from '../http.js';
import { mayCarryPayment } from '../payment-gate.js';
import { answerProbe, PROBE_METHOD } from '../probe.js';
import { rpcError, rpcResponse, unchecked, uncheckedBecause } from '../refusal.js';
import { gateCall } from './call-gate.js';
import { denialReply, refusalReply, standInFor } from './local-replies.js';

const EARLY_PAYMENT = wiringFault([
  'processing_mode.request_body_mode must be BUFFERED, or a payment in a header leaves before its verdict',
]);

/** The bytes of a larger request are not kept while its reply is awaited. */
const MAX_KEPT_BYTES = 16 * 1024;

const UNCOMPRESSED_REPLY: HeaderChanges = { set: { 'accept-encoding': 'identity' } };

/** The request of one exchange: nothing in it reaches the server before the gates have passed it. */
export class RequestSide {
  /** The proxy was told to send the checked part on. */
  isForwarded = false;
  private readonly relay: Relay;
  /** Fixed at the start: what was passed on can't be taken back. */
  private readonly isStrict: boolean;
  private body: JsonBody | undefined;
  /** Goes on in place of a refused request. */
  private standIn: Buffer | undefined;

  constructor(private readonly context: Context) {
    this.relay = new Relay(context.proxy, 'request', context.schedule);
    this.isStrict = context.isStrict;
  }

  get isAwaitingBody(): boolean {
    return this.body !== undefined && !this.isForwarded;
  }

  async headers(isLast: boolean): Promise<void> {
    const { headers, origin, filter, method, gate } = this.context;
    this.context.hasRequestEnded = isLast;
    // The body of an upgrade never ends, so it would hang in a filter that stayed.
    if (headers.has('upgrade') || method === 'CONNECT') {
      return this.context.withdraw(unchecked("an upgraded connection can't be checked"), 403);
    }

    if (!isLast) {
      if (gate?.enforcing && origin.wiring.requestBodies === 'chunks' && mayCarryPayment(headers)) {
        return this.context.withdraw(unchecked(EARLY_PAYMENT), 500);
      }
      try {
        const { limits } = origin.asset.policy;
        const coding = codingOf(headers.get('content-encoding'), limits.maxMessageBytes);
        this.body = new JsonBody(filter.budget, limits, requestOutliner, coding);
      } catch (caught) {
        if (this.refuseUnreadable(caught, 415)) return;
      }
    }
    if (!this.body && !(await this.admit())) return;
    this.relay.continueHeaders(headers.has('accept-encoding') ? UNCOMPRESSED_REPLY : undefined);
  }

  async chunk(chunk: Buffer, isLast: boolean): Promise<void> {
    const { body, relay } = this;
    this.context.hasRequestEnded = isLast;
    if (!body) return relay.pass();
    const wasForwarded = this.isForwarded;
    let isReadable = true;
    try {
      await body.add(chunk);
      // A whole body isn't marked as the last when trailers follow, and any answer to it lets the headers go.
      const isAll = isLast || this.context.origin.wiring.requestBodies === 'whole';
      if (!wasForwarded && !(await this.read(body, isAll))) {
        return this.isStrict ? relay.hold(SHORT_PATIENCE) : relay.pass();
      }
      if (body.hasExcess) throw new DriftgateError('input', 'more follows its JSON');
    } catch (caught) {
      if (this.refuseUnreadable(caught, 400)) return;
      isReadable = false;
    }

    if (!wasForwarded && !(await this.admit())) return;
    if (this.isStrict && !wasForwarded)
      relay.emit(() => this.standIn ?? body.original, this.standIn !== undefined);
    else relay.pass();
    if (body.size > MAX_KEPT_BYTES) this.context.request = withoutParams(this.context.request);
    body.release();
    if (!isReadable || !body.root) this.close();
  }

  trailers(): void {
    if (this.isStrict && !this.isForwarded)
      this.refuseUnreadable(new DriftgateError('input', 'its JSON ends too early'), 400);
    else this.context.proxy.continueTrailers('request');
  }

  close(): void {
    this.relay.close();
    this.body?.close();
    this.body = undefined;
  }

  /** Whether enough has come to judge the request. Servers read JSON under any content type, so we do too. */
  private async read(body: JsonBody, isLast: boolean): Promise<boolean> {
    const contentType = this.context.headers.get('content-type');
    const claimsJson = mediaOf(contentType) === 'json';
    if (body.mayBeJson === undefined) return isLast;
    if (!body.mayBeJson && !claimsJson && !this.context.acceptsEvents) return true;
    if (hasForeignCharset(contentType)) throw new DriftgateError('input', 'its charset is not UTF-8');
    const root = await body.value(isLast);
    if (root) this.context.setRequest(readRequest(body.bytes, root));
    return root !== undefined;
  }

  /** Whether the request goes on. If not, it has been answered. */
  private async admit(): Promise<boolean> {
    const { context } = this;
    const { gate, headers, request } = context;
    let reply = this.ambiguityReply() ?? this.probeReply() ?? this.driftReply();
    if (!reply && gate) {
      const identity = context.origin.identity;
      const { denials, watcher } = await gate.authorize({ calls: request.calls, headers, identity });
      context.watcher = watcher;
      reply = denials && denialReply(context, denials);
    }
    if (reply && this.isStrict && !context.watcher) this.standIn = standInFor(context, reply);
    if (reply && !this.standIn) context.proxy.respond(reply);
    this.isForwarded = !reply || this.standIn !== undefined;
    return this.isForwarded;
  }

  private ambiguityReply(): LocalReply | undefined {
    const { context } = this;
    const { calls, ambiguity } = context.request;
    if (ambiguity !== undefined) return this.replyToAmbiguity(ambiguity);
    for (const call of calls) {
      const schemas = () =>
        (context.judge.pins?.tools.variants(call.name ?? '') ?? []).map(
          (each) => each.descriptor.inputSchema,
        );
      let header;
      try {
        header = contradictingHeader(call, context.headers, schemas);
      } catch (caught) {
        if (!(caught instanceof DriftgateError)) throw caught;
        return this.replyToAmbiguity(caught.message);
      }
      if (header === undefined) continue;
      const refusal = unchecked(`the ${header} header contradicts the body`);
      context.report(refusal, this.isStrict);
      // As the protocol has a server answer.
      return this.isStrict ? { status: 400, json: rpcError(call.id, refusal, HEADER_MISMATCH) } : undefined;
    }
    return undefined;
  }

  private replyToAmbiguity(cause: string): LocalReply | undefined {
    const refusal = unchecked(`a server could read the request in more than one way: ${cause}`);
    this.context.report(refusal, this.isStrict);
    return this.isStrict ? refusalReply(this.context, [refusal]) : undefined;
  }

  private probeReply(): LocalReply | undefined {
    const { calls, isBatch } = this.context.request;
    if (isBatch || calls[0]?.method !== PROBE_METHOD) return undefined;
    return { status: 200, json: rpcResponse(calls[0].id, { result: answerProbe(this.context, calls[0]) }) };
  }

  private driftReply(): LocalReply | undefined {
    const { context } = this;
    const refusals = context.request.calls.map((call) => gateCall(context.judge, call, context.caller));
    return refusals.some(Boolean) ? refusalReply(context, refusals) : undefined;
  }

  /** Reports the cause, and says whether the request was refused for it. */
  private refuseUnreadable(caught: unknown, status: number): boolean {
    const refusal = uncheckedBecause('request', caught);
    this.context.report(refusal, this.isStrict);
    if (!this.isStrict) return false;
    const root = this.isForwarded ? undefined : this.body?.root;
    const id = root && this.body && idOf(this.body.bytes, root);
    const isPastLimit = caught instanceof DriftgateError && caught.code === 'limit';
    const json = isPastLimit ? rpcError(id, refusal) : rpcError(id, refusal, PARSE_ERROR);
    this.context.proxy.respond({ status: isPastLimit ? 413 : status, json });
    return true;
  }
}
