import { DriftgateError, messageOf } from '../base/error.js';
import { isJsonObject, type Json, type JsonObject } from '../base/json.js';
import { METHOD_NOT_FOUND } from '../mcp/error-codes.js';
import { describeError, RpcError, type Inbox, type Transport } from './transport.js';

const MAX_ANSWERS = 100;

/** We declare capabilities only to be shown every tool, so the server gets nothing through them. */
const ANSWERS = new Map<string, JsonObject>([
  ['ping', {}],
  ['roots/list', { roots: [] }],
]);

export class NoReply extends DriftgateError {}

/** JSON-RPC over one transport. Results are as the server sent them. */
export class Session implements Inbox {
  readonly transport: Transport;
  /** Goes into every request as `_meta`. */
  meta: JsonObject | undefined;
  /** How often the server has said that a list changed. */
  listChanges = 0;
  readonly #waiting = new Map<number, (reply: JsonObject | DriftgateError) => void>();
  #lastId = 0;
  #answers = 0;
  #failure: DriftgateError | undefined;

  constructor(
    open: (inbox: Inbox) => Transport,
    private readonly timeoutMs: number,
  ) {
    this.transport = open(this);
  }

  async request(method: string, params?: JsonObject, timeoutMs = this.timeoutMs): Promise<JsonObject> {
    const id = ++this.#lastId;
    const all = this.meta ? { ...params, _meta: this.meta } : params;
    const reply = await this.#exchange(
      { jsonrpc: '2.0', id, method, ...(all && { params: all }) },
      timeoutMs,
    );
    if (isJsonObject(reply.error)) {
      const { code, data } = reply.error;
      throw new RpcError(`${method}: ${describeError(reply.error)}`, { code, data });
    }
    if (!isJsonObject(reply.result)) throw new RpcError(`${method}: the reply has no result`, {});
    return reply.result;
  }

  async notify(method: string): Promise<void> {
    await this.#exchange({ jsonrpc: '2.0', method }, this.timeoutMs);
  }

  close(): Promise<void> {
    this.fail(new DriftgateError('unavailable', 'the connection is closed'));
    return this.transport.close();
  }

  receive(message: Json): void {
    for (const one of Array.isArray(message) ? message : [message]) {
      if (!isJsonObject(one)) continue;
      const { id, method } = one;
      if (typeof method !== 'string') this.#waiting.get(Number(id))?.(one);
      else if (id !== undefined) this.#answer(id, method);
      else if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) this.listChanges++;
    }
  }

  fail(caught: unknown): void {
    this.#failure ??= foreseen(caught);
    for (const settle of this.#waiting.values()) settle(this.#failure);
  }

  awaits(id: Json | undefined): boolean {
    return this.#waiting.has(Number(id));
  }

  /** Settles with the reply, or for a notification once it is sent. */
  async #exchange(message: JsonObject & { method: string }, timeoutMs: number): Promise<JsonObject> {
    const key = Number(message.id ?? -1);
    const outcome = await new Promise<JsonObject | DriftgateError>((resolve) => {
      if (this.#failure) return resolve(this.#failure);
      const late = new NoReply('unavailable', `no reply within ${timeoutMs / 1000} s`);
      const timer = setTimeout(() => settle(late), timeoutMs);
      const settle = (reply: JsonObject | DriftgateError) => {
        clearTimeout(timer);
        this.#waiting.delete(key);
        resolve(reply);
      };
      this.#waiting.set(key, settle);
      this.transport.send(message).then(
        () => message.id ?? settle({}),
        (caught: unknown) => settle(foreseen(caught)),
      );
    });
    if (!(outcome instanceof DriftgateError)) return outcome;
    if (outcome !== this.#failure) outcome.message = `${message.method}: ${outcome.message}`;
    throw outcome;
  }

  #answer(id: Json, method: string): void {
    if (++this.#answers > MAX_ANSWERS) return;
    const result = ANSWERS.get(method);
    const error = { code: METHOD_NOT_FOUND, message: 'This client only reads lists.' };
    this.transport.send({ jsonrpc: '2.0', id, ...(result ? { result } : { error }) }).catch(() => undefined);
  }
}

function foreseen(caught: unknown): DriftgateError {
  return caught instanceof DriftgateError
    ? caught
    : new DriftgateError('unavailable', `the connection failed: ${messageOf(caught)}`);
}
