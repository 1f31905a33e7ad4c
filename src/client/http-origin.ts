import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { DriftgateError, messageOf } from '../base/error.js';
import { isJsonObject, type Json } from '../base/json.js';
import { VERSION } from '../base/version.js';
import { within } from '../files/file-error.js';
import { readBounded } from '../files/read.js';
import { parseJson } from '../mcp/parse-json.js';
import {
  ByteBudget,
  describeError,
  MAX_MESSAGE_BYTES,
  RpcError,
  tooLarge,
  type HttpTarget,
} from './transport.js';

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 307, 308]);

export const JSON_TYPE = 'application/json';
export const EVENT_STREAM = 'text/event-stream';

interface Call {
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export function mediaTypeOf(response: Response): string {
  return (response.headers.get('content-type') ?? '').replace(/;.*/, '').trim().toLowerCase();
}

export function parseMessage(bytes: Buffer): Json {
  return within('unreadable reply', () => parseJson(bytes));
}

/** HTTP to one server. The user's headers go to its origin, and to no other. */
export class HttpOrigin {
  readonly url: URL;
  readonly #headers: Headers;
  readonly #closing = new AbortController();
  readonly #budget = new ByteBudget();

  constructor({ url, headers }: HttpTarget) {
    this.url = new URL(url);
    this.#headers = new Headers(headers);
    if (!this.#headers.has('user-agent')) this.#headers.set('user-agent', `driftgate/${VERSION}`);
  }

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  close(): void {
    this.#closing.abort();
  }

  /** Resolves a link that the server gave. */
  follow(link: string, from: URL, what: string): URL {
    const url = URL.parse(link, from.href);
    if (url?.origin === this.url.origin && !url.username && !url.password) return url;
    const elsewhere = url ? `${url.protocol}//${url.host}` : 'an invalid URL';
    throw new DriftgateError(
      'input',
      `${what} leads to ${elsewhere}; if you trust that, name it as the source`,
    );
  }

  /** Resolves only with a 2xx reply. */
  async fetch(call: Call, start = this.url): Promise<Response> {
    // fetch leaves a listener on its signal until the request is collected, and a list may have thousands of pages.
    const signal = call.signal ?? AbortSignal.any([this.closed]);
    const headers = new Headers(this.#headers);
    for (const [name, value] of Object.entries(call.headers)) headers.set(name, value);
    let url = start;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { ...call, headers, signal, redirect: 'manual' }).catch(unreachable);
      if (response.ok) return response;
      const location = response.headers.get('location');
      if (!REDIRECTS.has(response.status) || location === null) throw await this.#refusal(response);
      await response.body?.cancel();
      url = this.follow(location, url, 'a redirect');
    }
    throw new DriftgateError('limit', `more than ${MAX_REDIRECTS} redirects`);
  }

  async bytes(response: Response): Promise<Buffer> {
    return response.body ? readBounded(this.#budget.meter(response.body), MAX_MESSAGE_BYTES) : Buffer.of();
  }

  async *events(response: Response, onRetry?: (ms: number) => void): AsyncGenerator<EventSourceMessage> {
    const events: EventSourceMessage[] = [];
    const parser = createParser({
      maxBufferSize: MAX_MESSAGE_BYTES,
      onEvent: (event) => events.push(event),
      onRetry,
      onError: ({ type }) => {
        if (type === 'max-buffer-size-exceeded') throw tooLarge();
      },
    });
    const decoder = new TextDecoder('utf-8', { fatal: true });
    for await (const chunk of response.body ? this.#budget.meter(response.body) : []) {
      let text: string;
      try {
        text = decoder.decode(chunk, { stream: true });
      } catch {
        throw new DriftgateError('input', 'unreadable reply: the text is not UTF-8');
      }
      parser.feed(text);
      yield* events.splice(0);
    }
  }

  async #refusal(response: Response): Promise<RpcError> {
    const { status } = response;
    const body = await this.bytes(response)
      .then(parseMessage)
      .catch(() => null);
    const error = isJsonObject(body) && isJsonObject(body.error) ? body.error : undefined;
    const advice = status === 401 ? '. Give credentials with --header or --header-env' : '';
    return new RpcError(`HTTP ${status}${error ? `, ${describeError(error)}` : ''}${advice}`, {
      code: error?.code,
      data: error?.data,
      status,
    });
  }
}

/** The JSON-RPC message in an event, if it holds one. */
export function messageIn({ event = 'message', data }: EventSourceMessage): Json | undefined {
  return event === 'message' && /^\s*[{[]/.test(data) ? parseMessage(Buffer.from(data)) : undefined;
}

function unreachable(caught: unknown): never {
  const cause = (caught as { cause?: { code?: string; message?: string } }).cause;
  const reason = cause?.message?.trim() || cause?.code || messageOf(caught);
  throw new DriftgateError('unavailable', `can't connect: ${reason}`);
}
