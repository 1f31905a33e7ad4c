import { setTimeout as sleep } from 'node:timers/promises';
import { DriftgateError } from '../../base/error.js';
import type { Finding } from '../../evidence/finding.js';
import { NO_BYTES } from '../body/held-bytes.js';
import { Relay, SHORT_PATIENCE, type Patience } from '../body/relay.js';
import type { Context } from '../context.js';
import type { BodyMode, HeaderChanges, Headers } from '../http.js';
import { uncheckedBecause, type Refusal } from '../refusal.js';
import { statusOfRefusal } from '../request/local-replies.js';
import { EventReader } from './event-reader.js';
import { Inspector } from './inspector.js';
import { JsonReader } from './json-reader.js';
import type { BodyReader, ReplyState } from './reader.js';
import { enforcedHeaders, subjectsAskedFor, warningHeaders } from './reply-headers.js';
import { planReply, type Plan } from './reply-plan.js';
import { WARNING_HEADER } from './warning-header.js';

/** A proxy that lets headers wait was set up for us, with a long timeout. */
const LONG_PATIENCE: Patience = { quietMs: 250, totalMs: 4000 };
/** `warn` holds nothing for as long as a second. */
const WARNING_PATIENCE: Patience = { quietMs: 800, totalMs: 800 };
/** How long a client gets to read an error before a reply that won't end is cut. */
const LINGER_MS = 1000;
/** Many more than the warning header can name. */
const MAX_KEPT_FINDINGS = 1000;

/** The reply of one exchange. `enforce` forwards what the readers let through; the other modes only look on. */
export class ReplySide implements ReplyState {
  isEnforcing: boolean;
  carriesRefusal = false;
  readonly inspector: Inspector;
  private readonly relay: Relay;
  private readonly plan: Plan;
  private reader: BodyReader | undefined;
  private isChanged = false;
  /** Kept only until the headers have used them. Undefined while nothing pinned was judged. */
  private findings: readonly Finding[] | undefined;
  private sideVerdict: Promise<unknown> | undefined;
  private lingering: NodeJS.Timeout | undefined;

  constructor(
    readonly context: Context,
    private readonly headers: Headers,
    private readonly hasBody: boolean,
  ) {
    this.isEnforcing = context.isEnforcing;
    this.inspector = new Inspector(context, (findings) => this.note(findings));
    this.relay = new Relay(context.proxy, 'reply', context.schedule);
    const plan = (this.plan = planReply(context, headers, !hasBody));
    if (plan.body === 'json') this.reader = new JsonReader(this, plan);
    if (plan.body === 'events') this.reader = new EventReader(this, plan.coding);
  }

  start(): void {
    const { context, plan, relay } = this;
    const { canHoldHeaders, replyBodies } = context.origin.wiring;
    if (plan.body === 'refuse') {
      context.report(plan.refusal, this.isEnforcing);
      if (this.isEnforcing) return this.respond(plan.refusal);
    }

    const wantsWarning = this.isWarning && this.reader !== undefined && subjectsAskedFor(context).length > 0;
    if (canHoldHeaders && (wantsWarning || (this.isEnforcing && plan.body === 'json'))) {
      return relay.holdHeaders(() => this.headerChanges(), wantsWarning ? WARNING_PATIENCE : LONG_PATIENCE);
    }
    let bodyMode: BodyMode | undefined;
    if (plan.body === 'events' && replyBodies !== 'chunks') bodyMode = 'chunks';
    // A body of unknown length may never end, or outgrow the proxy's buffer.
    if (plan.body === 'json' && wantsWarning && this.headers.has('content-length')) bodyMode = 'whole';
    relay.continueHeaders(this.headerChanges(), bodyMode);
    // Leaving would also let the rest of an unfinished request pass.
    if (plan.body === 'pass' && this.hasBody && context.hasRequestEnded) context.proxy.release();
  }

  async chunk(chunk: Buffer, isLast: boolean): Promise<void> {
    const { context, reader, relay } = this;
    if (!this.isEnforcing && context.isEnforcing && this.plan.body === 'events') {
      // A stream outlives a change of mode. What was half sent can't be taken back, so the client must reconnect.
      if (!reader || reader.isHolding || this.plan.coding)
        return context.proxy.abort('the mode is now enforce');
      relay.releaseHeaders();
      this.isEnforcing = true;
    }
    if (!reader)
      return this.isEnforcing && this.plan.body !== 'pass' ? relay.emit(() => NO_BYTES, true) : relay.pass();

    const wasHolding = reader.isHolding;
    this.carriesRefusal = false;
    let step;
    try {
      step = await reader.read(chunk, isLast);
    } catch (caught) {
      return this.fail(reader, uncheckedBecause('reply', caught), isLast);
    } finally {
      // The exchange ended while the reader waited, and it may have taken more bytes since.
      if (!this.reader) reader.close();
    }
    if (!this.isEnforcing && !this.deliversRefusal(wasHolding)) return this.lookOn(isLast);
    if (!step) return relay.hold(context.origin.wiring.canHoldHeaders ? LONG_PATIENCE : SHORT_PATIENCE);
    this.isChanged ||= step.isChanged;
    relay.emit(() => step.output(), step.isChanged, step.isPartial);
  }

  trailers(trailers: Headers): void {
    const { context, reader } = this;
    this.relay.releaseHeaders();
    if (reader?.isHolding) {
      const refusal = uncheckedBecause('reply', new DriftgateError('input', 'it ends within a message'));
      context.report(refusal, this.isEnforcing);
      // An answer to trailers has no body, so only a cut can tell a client that still waits.
      const isAwaited = this.plan.body === 'json' || this.inspector.awaited.size > 0;
      if (this.isEnforcing && isAwaited) return context.proxy.abort(refusal.message);
    }
    context.proxy.continueTrailers(
      'reply',
      trailers.has(WARNING_HEADER) ? { remove: [WARNING_HEADER] } : undefined,
    );
  }

  judged(verdict: Promise<Buffer | undefined> | undefined): Promise<Buffer | undefined> | undefined {
    if (this.isEnforcing || !verdict) return verdict;
    // Only the warning header waits for a PDP.
    this.sideVerdict = verdict;
    const settled = () => this.context.schedule(() => verdict.then(() => this.relay.releaseHeaders()));
    verdict.then(settled, settled);
    return undefined;
  }

  close(): void {
    clearTimeout(this.lingering);
    this.relay.close();
    this.reader?.close();
    this.reader = undefined;
  }

  private get isWarning(): boolean {
    return !this.isEnforcing && this.context.origin.asset.policy.mode === 'warn';
  }

  /** Outside `enforce` no bytes are held back, so only a chunk of whole events can be rewritten. */
  private deliversRefusal(wasHolding: boolean): boolean {
    const isPlain = this.plan.body === 'events' && !this.plan.coding;
    return this.carriesRefusal && isPlain && !wasHolding && !this.reader?.isHolding;
  }

  /** Findings hold descriptors, so a stream that lasts must not collect them. */
  private note(findings: readonly Finding[]): void {
    if (!this.relay.isHoldingHeaders && !(this.isWarning && this.plan.body === 'json')) return;
    const earlier = this.findings ?? [];
    if (earlier.length < MAX_KEPT_FINDINGS)
      this.findings = earlier.length > 0 ? [...earlier, ...findings] : findings;
  }

  private headerChanges(): HeaderChanges {
    const { context, headers, plan, findings } = this;
    this.findings = undefined;
    if (this.isWarning) return warningHeaders(context, findings);
    if (!this.isEnforcing) return { remove: headers.has(WARNING_HEADER) ? [WARNING_HEADER] : [] };
    const isJudged = findings !== undefined;
    const mayDiffer =
      this.isChanged || (!isJudged && plan.body !== 'pass' && subjectsAskedFor(context).length > 0);
    return enforcedHeaders(headers, plan, mayDiffer);
  }

  private async lookOn(isLast: boolean): Promise<void> {
    const { relay, sideVerdict } = this;
    if (sideVerdict && this.isWarning && this.plan.body === 'json' && !relay.isHoldingHeaders) {
      // If the proxy holds the whole body, it still has the headers too.
      await Promise.race([sideVerdict, sleep(WARNING_PATIENCE.totalMs, undefined, { ref: false })]);
      relay.lateChanges = this.headerChanges();
    }
    relay.pass();
    const isAnswered = isLast || this.inspector.awaited.size === 0;
    if (isAnswered && !sideVerdict) relay.releaseHeaders();
  }

  private fail(reader: BodyReader, refusal: Refusal, isLast: boolean): void {
    const { context, relay } = this;
    context.report(refusal, this.isEnforcing);
    if (!this.isEnforcing) {
      relay.pass();
      relay.releaseHeaders();
      return this.close();
    }
    // A challenge or an error status must reach the client as it is.
    if (relay.isHoldingHeaders && Number(this.headers.get(':status')) < 400) return this.respond(refusal);
    this.isChanged = true;
    relay.emit(() => reader.failure(refusal), true);
    this.close();
    if (!isLast) this.lingering = setTimeout(() => context.proxy.abort(refusal.message), LINGER_MS);
  }

  private respond(refusal: Refusal): void {
    const { context } = this;
    const status = context.ids.length > 0 ? statusOfRefusal(context) : 502;
    context.proxy.respond({ status, json: context.errorBody(refusal) });
  }
}
