import { whitespaceEnd } from '../../mcp/json-bytes.js';
import { NO_BYTES } from '../body/held-bytes.js';
import { JsonBody } from '../body/json-body.js';
import { unchecked, type Refusal } from '../refusal.js';
import type { BodyReader, ReplyState, Step } from './reader.js';
import type { JsonPlan } from './reply-plan.js';

/** A reply that is one JSON value. It keeps its compression, so its headers need not wait for the verdict. */
export class JsonReader implements BodyReader {
  private readonly body: JsonBody;
  private phase: 'reading' | 'after' | 'dropping' | 'page' = 'reading';

  constructor(
    private readonly reply: ReplyState,
    private readonly plan: JsonPlan,
  ) {
    const { filter, origin } = reply.context;
    this.body = new JsonBody(
      filter.budget,
      origin.asset.policy.limits,
      reply.inspector.outliner,
      plan.coding,
      plan.declaredBytes,
    );
  }

  get isHolding(): boolean {
    return this.phase === 'reading' && this.body.mayBeJson !== undefined;
  }

  async read(chunk: Buffer, isLast: boolean): Promise<Step> {
    const { body, reply } = this;
    if (this.phase === 'page') return { output: () => chunk, isChanged: false };
    if (this.phase === 'dropping') return { output: () => NO_BYTES, isChanged: chunk.length > 0 };
    await body.add(chunk);
    if (this.phase === 'after') return this.afterValue(chunk);

    if (body.mayBeJson === undefined) return isLast ? this.finish('page', undefined) : undefined;
    if (!body.mayBeJson && this.plan.onPage !== 'refuse') {
      return this.plan.onPage === 'pass' ? this.finish('page', undefined) : this.finish('dropping', NO_BYTES);
    }
    const root = await body.value(isLast);
    if (!root) return undefined;
    const bytes = body.hasExcess ? this.withoutExcess(body.bytes, root.end) : body.bytes;
    const found = reply.inspector.find(bytes, root);
    await reply.inspector.account(bytes, root);
    const replacement =
      (await reply.judged(reply.inspector.judge(bytes, found))) ?? (body.hasExcess ? bytes : undefined);
    if (!replacement) return this.finish('after', undefined);
    return this.finish(body.coding || body.hasExcess ? 'dropping' : 'after', this.encoded(replacement));
  }

  failure(refusal: Refusal): Buffer {
    return this.phase === 'reading'
      ? this.encoded(Buffer.from(this.reply.context.errorBody(refusal)))
      : NO_BYTES;
  }

  close(): void {
    this.body.close();
  }

  private finish(phase: JsonReader['phase'], replacement: Buffer | undefined): Step {
    const output = replacement ?? this.body.original;
    this.phase = phase;
    this.body.release();
    return { output: () => output, isChanged: replacement !== undefined };
  }

  private afterValue(chunk: Buffer): Step {
    if (!this.body.hasExcess) return { output: () => chunk, isChanged: false };
    const kept = this.withoutExcess(this.body.coding ? NO_BYTES : chunk, 0);
    return this.finish('dropping', kept);
  }

  /** The value may have left already, so what follows it is dropped whenever it comes. */
  private withoutExcess(bytes: Buffer, valueEnd: number): Buffer {
    this.reply.context.report(unchecked('more follows the JSON of the reply'), this.reply.isEnforcing);
    return bytes.subarray(0, whitespaceEnd(bytes, valueEnd));
  }

  private encoded(bytes: Buffer): Buffer {
    return this.body.coding?.encode(bytes) ?? bytes;
  }
}
