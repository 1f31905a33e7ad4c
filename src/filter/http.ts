/** Lower-case names; repeated headers are joined by commas. */
export type Headers = ReadonlyMap<string, string>;

export type Direction = 'request' | 'reply';

/** How a proxy hands over bodies. */
export type BodyMode = 'whole' | 'chunks';

export interface HeaderChanges {
  readonly set?: Readonly<Record<string, string>>;
  readonly remove?: readonly string[];
}

export interface LocalReply {
  readonly status: number;
  readonly json: string;
}

/** How the proxy is set up, as far as it says. */
export interface Wiring {
  /** In chunks, a request's headers reach the server before its body reaches us. */
  readonly requestBodies?: BodyMode;
  readonly replyBodies?: BodyMode;
  /** Reply bodies come without waiting for our answer to their headers, so that answer can wait for them. */
  readonly canHoldHeaders: boolean;
  /** The setting that keeps the filter from enforcing, with its fix. */
  readonly fault?: string;
}

export function wiringFault(settings: readonly string[]): string {
  return `Envoy's ext_proc filter is set up so that it can't enforce: ${settings.join('; ')}`;
}

/** What an exchange can have the proxy do. Each part of a message is answered once, in order. */
export interface Proxy {
  /** `bodyMode` is a wish, which the proxy may ignore without saying so. */
  continueHeaders(direction: Direction, changes?: HeaderChanges, bodyMode?: BodyMode): void;
  /** `changes` take effect only if the proxy holds the whole body. */
  continueBody(direction: Direction, replacement?: Buffer, changes?: HeaderChanges): void;
  continueTrailers(direction: Direction, changes?: HeaderChanges): void;
  /** Answers the client in place of the server. Ends the exchange. */
  respond(reply: LocalReply): void;
  /** Ends the exchange so that nothing more reaches either side. */
  abort(reason: string): void;
  /** Ends the exchange, and lets the rest pass unseen. */
  release(): void;
}
