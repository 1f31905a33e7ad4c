import { LRUCache } from 'lru-cache';
import { sha256 } from '../../base/sha256.js';
import type { PaymentRequest } from '../payment-gate.js';

const REMEMBERED_IDS = 100_000;

/** Ids that some server takes for the same, such as `1`, `1.5` and `"1"`, have the same form. */
function looseForm(idText: string): string {
  const id = JSON.parse(idText) as unknown;
  const number = Math.trunc(Number(id));
  return Number.isNaN(number) ? JSON.stringify(id) : String(number);
}

/**
 * A server with sessions routes each reply by its id. A client that gives two calls one id can have the
 * harmless call's "pay first" arrive on the stream of the payment that executed, and get its budget back.
 */
export class RequestIds {
  readonly #uses = new LRUCache<string, { count: number }>({ max: REMEMBERED_IDS });

  /** Notes a request's ids. The result tells, at any later time, whether its reply can only be its own. */
  note({ headers, calls }: PaymentRequest): () => boolean {
    const session = headers.get('mcp-session-id');
    if (session === undefined) return () => calls.length === 1;
    const keys = calls.flatMap(({ id }) => (id === undefined ? [] : sha256(`${session} ${looseForm(id)}`)));
    const uses = keys.map((key) => {
      const use = this.#uses.get(key) ?? { count: 0 };
      use.count++;
      this.#uses.set(key, use);
      return use;
    });
    return () => calls.length === 1 && uses[0]?.count === 1 && this.#uses.peek(keys[0] ?? '') === uses[0];
  }
}
