import type { Json, JsonObject } from '../base/json.js';
import type { RpcCall } from '../mcp/request.js';
import type { Asset } from '../pins/asset.js';

/** What Envoy verified about the client. */
export interface VerifiedIdentity {
  /** The jwt_authn filter's metadata: payloads by their `payload_in_metadata` key. */
  readonly jwtPayloads?: JsonObject;
  /** The first URI SAN of the mTLS peer's certificate. */
  readonly peer?: string;
}

export interface PaymentRequest {
  /** Empty when the request is not JSON-RPC: its headers may still carry a payment. */
  readonly calls: readonly RpcCall[];
  /** Lower-case names; repeated headers are joined by commas. */
  readonly headers: ReadonlyMap<string, string>;
  readonly identity: VerifiedIdentity;
}

/** Why a request is not forwarded. */
export interface Denial {
  readonly rule: string;
  readonly message: string;
  readonly detail?: Json;
}

/** Follows a charged request to its outcome. Each promise is awaited before the client sees that part. */
export interface ChargeWatcher {
  replyHeaders(status: number, headers: ReadonlyMap<string, string>): Promise<void>;
  /** One JSON-RPC response on this exchange, with its id as JSON text. */
  reply(id: string, message: () => JsonObject): Promise<void>;
  /** A JSON object on this exchange that has no id, such as the body of an HTTP error. */
  unaddressed(message: () => JsonObject): Promise<void>;
  /** Called once. `forwarded` is false only when Envoy was never told to go on. */
  end(forwarded: boolean): void;
}

export interface Authorization {
  /** When present nothing is forwarded. By index of `calls`; one entry when there are none. */
  readonly denials?: readonly Denial[];
  readonly watcher?: ChargeWatcher;
}

/** The in-line mandate gate of one asset. */
export interface PaymentGate {
  /** False in `shadow`: then a request that can't be read is no reason to refuse. */
  readonly enforcing: boolean;
  callerOf(identity: VerifiedIdentity): string | undefined;
  /** Asked for every request that passed the call gate. Resolves once an ALLOW is on disk. */
  authorize(request: PaymentRequest): Promise<Authorization>;
}

/** Has no gate for an asset without mandates. */
export type PaymentGates = (asset: Asset) => PaymentGate | undefined;

/** Goes by the names alone, and errs towards yes. */
export function mayCarryPayment(headers: ReadonlyMap<string, string>): boolean {
  return [...headers.keys()].some((name) => name.includes('payment'));
}
