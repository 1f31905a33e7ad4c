import { randomUUID } from 'node:crypto';

const MAX_WAITING = 64;
const MAX_REFUSAL_LENGTH = 16 * 1024;
const MAX_PONG_BYTES = 1024;

/**
 * Carries refusals to a client of the HTTP+SSE transport, which awaits every reply on its stream: Python's does so
 * even after a failed POST. Envoy lets us speak there only when the server does, so the server gets a ping in place
 * of the refused request, and the client gets the refusal in place of the pong.
 */
export class LegacyStream {
  private readonly refusals = new Map<string, string>();

  /** The ping to forward, or undefined if too much is waiting already. */
  pingFor(refusal: string): Buffer | undefined {
    if (this.refusals.size >= MAX_WAITING || refusal.length > MAX_REFUSAL_LENGTH) return undefined;
    // Not the request's own id: a pong that slipped through must not read as its success.
    const id = `driftgate-${randomUUID()}`;
    this.refusals.set(id, refusal);
    return Buffer.from(`{"jsonrpc":"2.0","id":"${id}","method":"ping"}`);
  }

  /** The refusal that this event's data stands for, if it is such a pong. */
  takeRefusal(data: Buffer): Buffer | undefined {
    if (data.length > MAX_PONG_BYTES) return undefined;
    for (const [id, refusal] of this.refusals) {
      if (data.includes(id) && this.refusals.delete(id)) return Buffer.from(refusal);
    }
    return undefined;
  }
}
