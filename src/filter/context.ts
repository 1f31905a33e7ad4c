import { NOT_RPC, type RpcRequest } from '../mcp/request.js';
import type { Asset } from '../pins/asset.js';
import type { Scheduler } from './body/relay.js';
import type { Filter } from './filter.js';
import type { Headers, Proxy, Wiring } from './http.js';
import type { Judge } from './judge/judge.js';
import type { LegacyStream } from './legacy-stream.js';
import type { ChargeWatcher, PaymentGate, VerifiedIdentity } from './payment-gate.js';
import { findingOf, rpcError, type Refusal } from './refusal.js';

/** What the proxy says of an exchange. Nothing in it comes from the client. */
export interface Origin {
  readonly asset: Asset;
  /** All paths under it are guarded like this one. */
  readonly routePrefix: string | undefined;
  readonly wiring: Wiring;
  readonly identity: VerifiedIdentity;
}

/** What the two directions of one exchange share. */
export class Context {
  readonly gate: PaymentGate | undefined;
  readonly caller: string | undefined;
  request: RpcRequest = NOT_RPC;
  /** The ids that the client awaits a response to, as JSON text. */
  ids: readonly string[] = [];
  hasRequestEnded = false;
  watcher: ChargeWatcher | undefined;

  constructor(
    readonly filter: Filter,
    readonly origin: Origin,
    /** Of the request. */
    readonly headers: Headers,
    readonly proxy: Proxy,
    readonly schedule: Scheduler,
  ) {
    this.gate = filter.payments(origin.asset);
    this.caller = this.gate?.callerOf(origin.identity) ?? origin.identity.peer;
  }

  get judge(): Judge {
    return this.filter.judgeOf(this.origin.asset);
  }

  get isEnforcing(): boolean {
    return this.origin.asset.policy.mode === 'enforce';
  }

  /** A request that can't be checked is refused. */
  get isStrict(): boolean {
    return this.isEnforcing || (this.gate?.enforcing ?? false);
  }

  get method(): string {
    return this.headers.get(':method') ?? '';
  }

  get path(): string {
    return this.headers.get(':path') ?? '/';
  }

  get acceptsEvents(): boolean {
    return /text\/event-stream/i.test(this.headers.get('accept') ?? '');
  }

  get isMcp(): boolean {
    return this.request.isRpc || this.acceptsEvents;
  }

  /** The open HTTP+SSE stream on which the reply to this request is due. */
  get legacyStream(): LegacyStream | undefined {
    return this.filter.legacyStreams.get(this.legacyKey(this.path));
  }

  /** One server must not be able to claim another's endpoint. */
  legacyKey(endpoint: string): string {
    return `${endpoint} ${this.origin.asset.id}`;
  }

  setRequest(request: RpcRequest): void {
    this.request = request;
    this.ids = request.calls.map(({ id }) => id).filter((id) => id !== undefined);
  }

  /** One body of the responses to this request. */
  bodyOf(responses: readonly string[]): string {
    return this.request.isBatch ? `[${responses.join(',')}]` : responses.join('');
  }

  errorBody(refusal: Refusal): string {
    const { ids } = this;
    return ids.length > 0
      ? this.bodyOf(ids.map((id) => rpcError(id, refusal)))
      : rpcError(undefined, refusal);
  }

  /** Ends an exchange that can't be checked at all. */
  withdraw(refusal: Refusal, status: number): void {
    this.report(refusal, this.isStrict);
    if (this.isStrict) this.proxy.respond({ status, json: this.errorBody(refusal) });
    else this.proxy.release();
  }

  report(refusal: Refusal, isBlocked: boolean): void {
    this.origin.asset.evidence.report([findingOf(refusal, isBlocked)], this.caller);
  }
}
