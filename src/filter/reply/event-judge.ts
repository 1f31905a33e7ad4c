import { DriftgateError } from '../../base/error.js';
import { OPEN_ARRAY, OPEN_OBJECT, QUOTE } from '../../mcp/json-bytes.js';
import { JsonScanner } from '../../mcp/json-scanner.js';
import { messageEvent, ServerEvent } from '../../mcp/server-event.js';
import { scanAhead } from '../body/scan-ahead.js';
import { LegacyStream } from '../legacy-stream.js';
import { rpcError, unchecked, uncheckedBecause, type Refusal } from '../refusal.js';
import { guardedEndpoint } from './guarded-route.js';
import type { ReplyState } from './reader.js';

/** How far into each end of an unreadable event we look for its id. */
const GLIMPSE_BYTES = 300;
const ID = /"id"\s*:\s*(-?(?:0|[1-9]\d{0,30})|"[\w .:-]{0,128}")\s*[,}]/g;

/** Judges the events of one stream, one by one. An odd one never affects the next. */
export class EventJudge {
  /** Why an event was dropped that may have been the reply. */
  private dropped: Refusal | undefined;
  private legacy: { readonly key: string; readonly stream: LegacyStream } | undefined;

  constructor(private readonly reply: ReplyState) {}

  /** The bytes to send instead, if they differ. */
  async judge(bytes: Buffer): Promise<Buffer | undefined> {
    const { context, inspector } = this.reply;
    const event = new ServerEvent(bytes);
    const data = event.data();
    if (event.isOdd)
      return this.refuse(event, unchecked('the reply has a line that is no field of an event'));
    if (event.names.includes('endpoint') && !this.admitEndpoint(data.toString().trim())) {
      throw new DriftgateError('input', 'its endpoint event leads off the guarded route');
    }
    // A heartbeat or a priming event can't hold a message.
    if (!data.includes(OPEN_OBJECT) && !(data.includes(OPEN_ARRAY) && data.includes(QUOTE))) return undefined;

    const refusal = this.legacy?.stream.takeRefusal(data);
    if (refusal) {
      this.reply.carriesRefusal = true;
      return event.withData(refusal);
    }

    let root, found;
    try {
      const scanner = new JsonScanner(context.origin.asset.policy.limits.maxDepth, inspector.outliner);
      await scanAhead(scanner, data);
      root = scanner.finish(data);
      found = inspector.find(data, root);
    } catch (caught) {
      return this.refuse(event, uncheckedBecause('reply', caught));
    }
    await inspector.account(data, root);
    const replacement = await this.reply.judged(inspector.judge(data, found));
    return replacement || event.hasPartialReading ? event.withData(replacement ?? data) : undefined;
  }

  /** Errors for the requests whose reply may have been dropped, so that no client waits for it. */
  atEnd(): Buffer[] {
    const { dropped } = this;
    return dropped ? [...this.reply.inspector.awaited].map((id) => messageEvent(rpcError(id, dropped))) : [];
  }

  close(): void {
    const { legacyStreams } = this.reply.context.filter;
    if (this.legacy && legacyStreams.get(this.legacy.key) === this.legacy.stream)
      legacyStreams.delete(this.legacy.key);
  }

  private admitEndpoint(url: string): boolean {
    const { context, inspector } = this.reply;
    this.close();
    const endpoint = guardedEndpoint(url, context);
    if (endpoint === undefined) return false;
    this.legacy = { key: context.legacyKey(endpoint), stream: new LegacyStream() };
    context.filter.legacyStreams.set(this.legacy.key, this.legacy.stream);
    inspector.carriesAllReplies = true;
    return true;
  }

  private refuse(event: ServerEvent, refusal: Refusal): Buffer {
    const { context, inspector, isEnforcing } = this.reply;
    context.report(refusal, isEnforcing);
    const emptied = event.withData(undefined);
    const ids = event.bytes.includes('"result"') ? this.idsAnsweredBy(event.bytes) : [];
    if (ids.length === 0) this.dropped = refusal;
    for (const id of ids) inspector.awaited.delete(id);
    // The event itself may lack its blank line, so the errors go first.
    return Buffer.concat([...ids.map((id) => messageEvent(rpcError(id, refusal))), emptied]);
  }

  /** On a stream without a request, only the unreadable bytes can say who is waiting. */
  idsAnsweredBy(bytes: Buffer): string[] {
    const { awaited } = this.reply.inspector;
    if (this.reply.context.ids.length > 0) return [...awaited];
    const glimpse = (part: Buffer) => [...part.toString('latin1').matchAll(ID)];
    const head = glimpse(bytes.subarray(0, GLIMPSE_BYTES)).find(
      ({ index }) => !bytes.subarray(0, index).includes('"result"'),
    );
    const id = (head ?? glimpse(bytes.subarray(-GLIMPSE_BYTES)).at(-1))?.[1];
    return id === undefined ? [] : [id];
  }
}
