import { DriftgateError } from '../base/error.js';
import type { Json, JsonObject } from '../base/json.js';

export interface HttpTarget {
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface StdioTarget {
  readonly command: readonly [string, ...string[]];
}

export type Target = HttpTarget | StdioTarget;

export const MAX_MESSAGE_BYTES = 32 * 2 ** 20;
const MAX_SESSION_BYTES = 128 * 2 ** 20;

/** Where a transport delivers. */
export interface Inbox {
  /** One message or a batch. */
  receive(message: Json): void;
  /** The connection is of no further use. */
  fail(error: unknown): void;
  /** Whether this request still has no reply. */
  awaits(id: Json | undefined): boolean;
}

/**
 * The official SDK's transports read with JSON.parse and without limits, so a list with duplicate keys could be
 * pinned as one thing and read as another. These read it as the filter does.
 */
export interface Transport {
  readonly name: 'streamable-http' | 'http+sse' | 'stdio';
  send(message: JsonObject): Promise<void>;
  /** Takes the revision that the handshake settled on. */
  useRevision?(revision: string): void;
  /** Opens the stream on which a server may speak unasked. */
  listen?(): Promise<void>;
  close(): Promise<void>;
}

/** The server answered a request with an error: in JSON-RPC, in HTTP, or in both. */
export class RpcError extends DriftgateError {
  constructor(
    message: string,
    readonly reply: { readonly code?: Json; readonly data?: Json; readonly status?: number },
  ) {
    super('unavailable', message);
  }
}

export function describeError({ code, message }: JsonObject): string {
  const text = typeof message === 'string' ? message : '';
  return `error ${typeof code === 'number' ? code : 'without a code'}${text && `: ${text}`}`;
}

export function tooLarge(): DriftgateError {
  return new DriftgateError('limit', `a message is larger than the limit of ${MAX_MESSAGE_BYTES} bytes`);
}

/** Counts all that one connection reads, since pages and notifications can go on for ever. */
export class ByteBudget {
  #left = MAX_SESSION_BYTES;

  async *meter(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of stream) {
      this.#left -= chunk.length;
      if (this.#left < 0) {
        throw new DriftgateError(
          'limit',
          `the server sent more than the limit of ${MAX_SESSION_BYTES} bytes`,
        );
      }
      yield chunk;
    }
  }
}
