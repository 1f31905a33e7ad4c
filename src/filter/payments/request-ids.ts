import { LRUCache } from 'lru-cache';
import type { Clock } from '../../base/clock.js';
import { sha256 } from '../../base/sha256.js';
import type { PaymentRequest } from '../payment-gate.js';

export const REMEMBERED_IDS = 100_000;
/** How long a call is taken to await its reply: twice the timeout of the official clients. */
export const IN_FLIGHT_MS = 120_000;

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
  readonly #uses = new LRUCache<string, { count: number; at: number }>({
    max: REMEMBERED_IDS,
    dispose: ({ at }, _key, reason) => {
      if (reason === 'evict') this.#forgottenUpTo = at;
    },
  });
  #forgottenUpTo = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly hasReplicas: boolean,
  ) {}

  /** Notes a request's ids. The result tells, at any later time, whether its reply can only be its own. */
  note({ headers, calls }: PaymentRequest): () => boolean {
    const session = headers.get('mcp-session-id');
    if (session === undefined) return () => calls.length === 1;
    if (this.hasReplicas) return () => false;
    const at = this.clock();
    const keys = calls.flatMap(({ id }) => (id === undefined ? [] : sha256(`${session} ${looseForm(id)}`)));
    for (const key of keys) this.#uses.set(key, { count: (this.#uses.get(key)?.count ?? 0) + 1, at });
    return () =>
      calls.length === 1 &&
      this.#uses.peek(keys[0] ?? '')?.count === 1 &&
      this.#forgottenUpTo < at - IN_FLIGHT_MS;
  }
}
