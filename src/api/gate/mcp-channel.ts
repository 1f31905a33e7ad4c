import type {
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  Transport,
} from '@modelcontextprotocol/server';

/**
 * A transport by which all clients share one long-lived server, which is safe because the gate keeps no state.
 * Requests get fresh ids on the way in, so that clients who chose the same one never get each other's reply.
 */
export class SharedChannel implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  readonly #waiting = new Map<unknown, (response: JSONRPCResponse) => void>();
  #lastId = 0;

  ask(request: JSONRPCRequest): Promise<JSONRPCResponse> {
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      this.#waiting.set(id, (response) => resolve({ ...response, id: request.id }));
      this.onmessage?.({ ...request, id });
    });
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!('method' in message)) {
      this.#waiting.get(message.id)?.(message);
      this.#waiting.delete(message.id);
    }
    return Promise.resolve();
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    this.onclose?.();
    return Promise.resolve();
  }
}
