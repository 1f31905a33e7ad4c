import http from 'node:http';
import https from 'node:https';
import { DriftgateError, messageOf } from '../../base/error.js';
import { systemCodeOf } from '../../files/file-error.js';
import { readBounded } from '../../files/read.js';

const MAX_REPLY_BYTES = 64 * 2 ** 20;

export interface HttpCall {
  readonly url: string;
  readonly headers: http.OutgoingHttpHeaders;
  /** With a body the call is a POST. */
  readonly body?: string | Buffer;
  /** Bounds all of it: the wait for a connection, the request, and the last byte of the reply. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  readonly etag: string | undefined;
  readonly body: Buffer;
}

/** Kept-alive connections for one kind of call, so that slow calls of one kind never queue those of another. */
export class ConnectionPool {
  readonly #plain: http.Agent;
  readonly #secure: https.Agent;

  constructor(maxSockets: number) {
    this.#plain = new http.Agent({ keepAlive: true, maxSockets });
    this.#secure = new https.Agent({ keepAlive: true, maxSockets });
  }

  /** A redirect is a reply like any other: none is followed, so the key goes only where it was configured to. */
  async send(call: HttpCall): Promise<HttpReply> {
    const stop = new AbortController();
    const cancel = () => stop.abort(new Error('cancelled'));
    const timer = setTimeout(
      () => stop.abort(new Error(`no answer in ${call.timeoutMs} ms`)),
      call.timeoutMs,
    );
    call.signal?.addEventListener('abort', cancel);
    try {
      call.signal?.throwIfAborted();
      const reply = await this.#request(call, stop.signal);
      const body = await readBounded(reply, MAX_REPLY_BYTES);
      // A reply that ends with its connection looks complete when we cut that ourselves.
      stop.signal.throwIfAborted();
      return { status: reply.statusCode ?? 0, etag: reply.headers.etag, body };
    } catch (caught) {
      const cause: unknown = stop.signal.aborted ? stop.signal.reason : caught;
      // A host with several addresses fails with an AggregateError, which has a code but no message.
      throw new DriftgateError('unavailable', messageOf(cause) || String(systemCodeOf(cause)), { cause });
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', cancel);
    }
  }

  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }

  #request(call: HttpCall, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { url, headers, body } = call;
    const [transport, agent] = url.startsWith('https:') ? [https, this.#secure] : [http, this.#plain];
    return new Promise((resolve, reject) => {
      const request = transport.request(url, { method: body ? 'POST' : 'GET', headers, agent, signal });
      let answered = false;
      // A request that still waits for a connection would report the abort only once it has one.
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      request.on('response', (reply) => {
        answered = true;
        resolve(reply);
      });
      request.on('error', (error) => {
        // The server closed an idle connection just as we used it.
        const raced = !answered && request.reusedSocket && systemCodeOf(error) === 'ECONNRESET';
        if (raced && !signal.aborted) resolve(this.#request(call, signal));
        else reject(error);
      });
      request.end(body);
    });
  }
}
