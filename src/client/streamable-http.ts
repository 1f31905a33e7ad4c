import { setTimeout as sleep } from 'node:timers/promises';
import { DriftgateError } from '../base/error.js';
import { isJsonObject, type Json, type JsonObject } from '../base/json.js';
import { STATELESS_REVISION } from '../mcp/revisions.js';
import { EVENT_STREAM, HttpOrigin, JSON_TYPE, mediaTypeOf, messageIn, parseMessage } from './http-origin.js';
import type { HttpTarget, Inbox, Transport } from './transport.js';

/** Some servers send a stream's headers only with its first event. */
const LISTEN_WAIT_MS = 100;
const GOODBYE_WAIT_MS = 1000;
const MIN_RETRY_MS = 50;
const MAX_RETRY_MS = 10_000;

interface StreamPosition {
  lastEventId?: string;
  retryMs: number;
}

/** 2025-03-26 and later, with or without a session. */
export class StreamableHttp implements Transport {
  readonly name = 'streamable-http';
  readonly #origin: HttpOrigin;
  readonly #session: Record<string, string> = {};
  #listening: Promise<void> | undefined;

  constructor(
    target: HttpTarget,
    private readonly inbox: Inbox,
  ) {
    this.#origin = new HttpOrigin(target);
  }

  useRevision(revision: string): void {
    this.#session['mcp-protocol-version'] = revision;
  }

  async listen(): Promise<void> {
    const opening = this.#get({});
    // The stream is optional, so only what arrives on it can be a fault.
    this.#listening = opening.then(
      (response) => this.#drain(response, { retryMs: 0 }).catch((caught: unknown) => this.inbox.fail(caught)),
      () => undefined,
    );
    await Promise.race([opening.catch(() => undefined), sleep(LISTEN_WAIT_MS, undefined, { ref: false })]);
  }

  async send(message: JsonObject): Promise<void> {
    const response = await this.#origin.fetch({
      method: 'POST',
      headers: {
        ...this.#session,
        ...this.#routingHeaders(message),
        'content-type': JSON_TYPE,
        accept: `${JSON_TYPE}, ${EVENT_STREAM}`,
      },
      body: JSON.stringify(message),
    });
    const session = response.headers.get('mcp-session-id');
    if (session !== null) this.#session['mcp-session-id'] ??= session;

    const { id, method } = message;
    if (id === undefined || method === undefined) return response.body?.cancel();
    const type = mediaTypeOf(response);
    if (type === EVENT_STREAM) await this.#followStream(response, id);
    else if (response.status === 202 || response.status === 204) await response.body?.cancel();
    else if (type.includes('html')) throw new DriftgateError('input', 'the reply is a web page, not MCP');
    else this.#receiveBody(parseMessage(await this.#origin.bytes(response)), id);

    if (this.inbox.awaits(id)) await (this.#listening ?? this.listen().then(() => this.#listening));
    if (this.inbox.awaits(id)) throw new DriftgateError('unavailable', 'the server ended without a reply');
  }

  async close(): Promise<void> {
    this.#origin.close();
    if (this.#session['mcp-session-id'] === undefined) return;
    const signal = AbortSignal.timeout(GOODBYE_WAIT_MS);
    await this.#origin
      .fetch({ method: 'DELETE', headers: this.#session, signal })
      .then((response) => response.body?.cancel())
      .catch(() => undefined);
  }

  #routingHeaders({ method, params }: JsonObject): Record<string, string> {
    if (this.#session['mcp-protocol-version'] !== STATELESS_REVISION || typeof method !== 'string') return {};
    const name = isJsonObject(params) ? params.name : undefined;
    if (typeof name !== 'string') return { 'mcp-method': method };
    const encoded = /^[\w.-]+$/.test(name) ? name : `=?base64?${Buffer.from(name).toString('base64')}?=`;
    return { 'mcp-method': method, 'mcp-name': encoded };
  }

  /** A lone reply in a request's own body answers it, whatever id it bears: errors often have none. */
  #receiveBody(body: Json, id: Json): void {
    this.inbox.receive(isJsonObject(body) && typeof body.method !== 'string' ? { ...body, id } : body);
  }

  /** A server may hang up after an event with an id, and reply on the resumed stream. */
  async #followStream(first: Response, id: Json): Promise<void> {
    const position: StreamPosition = { retryMs: MIN_RETRY_MS };
    await this.#drain(first, position, id);
    while (this.inbox.awaits(id) && position.lastEventId) {
      await sleep(position.retryMs, undefined, { signal: this.#origin.closed });
      await this.#drain(await this.#get({ 'last-event-id': position.lastEventId }), position, id);
    }
  }

  #get(headers: Record<string, string>): Promise<Response> {
    return this.#origin.fetch({
      method: 'GET',
      headers: { ...this.#session, ...headers, accept: EVENT_STREAM },
    });
  }

  async #drain(response: Response, position: StreamPosition, until?: Json): Promise<void> {
    const onRetry = (ms: number) => (position.retryMs = Math.min(Math.max(ms, MIN_RETRY_MS), MAX_RETRY_MS));
    try {
      for await (const event of this.#origin.events(response, onRetry)) {
        position.lastEventId = event.id ?? position.lastEventId;
        const message = messageIn(event);
        if (message !== undefined) this.inbox.receive(message);
        if (until !== undefined && !this.inbox.awaits(until)) return;
      }
    } catch (caught) {
      // A cut connection is an end like any other.
      if (caught instanceof DriftgateError) throw caught;
    }
  }
}
