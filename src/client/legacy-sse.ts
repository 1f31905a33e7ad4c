import { DriftgateError } from '../base/error.js';
import type { JsonObject } from '../base/json.js';
import { EVENT_STREAM, HttpOrigin, JSON_TYPE, mediaTypeOf, messageIn } from './http-origin.js';
import { RpcError, type HttpTarget, type Inbox, type Transport } from './transport.js';

/** 2024-11-05: one stream names the URL to post to, and carries every reply. */
export class LegacySse implements Transport {
  readonly name = 'http+sse';
  readonly #origin: HttpOrigin;
  readonly #endpoint: Promise<URL>;

  constructor(target: HttpTarget, inbox: Inbox) {
    this.#origin = new HttpOrigin(target);
    this.#endpoint = new Promise((resolve) => {
      this.#read(inbox, resolve).catch((caught: unknown) => inbox.fail(caught));
    });
  }

  async send(message: JsonObject): Promise<void> {
    const call = { method: 'POST', headers: { 'content-type': JSON_TYPE }, body: JSON.stringify(message) };
    const response = await this.#origin.fetch(call, await this.#endpoint);
    await response.body?.cancel();
  }

  close(): Promise<void> {
    this.#origin.close();
    return Promise.resolve();
  }

  async #read(inbox: Inbox, onEndpoint: (url: URL) => void): Promise<never> {
    const response = await this.#origin.fetch({ method: 'GET', headers: { accept: EVENT_STREAM } });
    if (mediaTypeOf(response) !== EVENT_STREAM) throw new RpcError('the reply is not an event stream', {});
    for await (const event of this.#origin.events(response)) {
      if (event.event === 'endpoint') {
        onEndpoint(this.#origin.follow(event.data, new URL(response.url), 'the endpoint event'));
      }
      const message = messageIn(event);
      if (message !== undefined) inbox.receive(message);
    }
    throw new DriftgateError('unavailable', 'the server ended without a reply');
  }
}
