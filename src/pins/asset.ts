import type { Policy } from '../config/policy.js';
import type { Verdict } from '../drift/catalog.js';
import type { PinSet } from '../drift/pin-set.js';
import type { AssetEvidence } from '../evidence/finding.js';
import type { Quarantine } from './quarantine.js';

export interface Pdp {
  /**
   * The names that the PDP keeps, of a JSON array of tools. A name that it also blocks is not among them.
   * Rejects within `pdpTimeoutMs` when the PDP is slow, down or answers nonsense.
   */
  keptOf(tools: Buffer): Promise<ReadonlySet<string>>;
  /** Whether the last attempt to reach it failed. Never waits: while it is true, asking starts a probe. */
  isDown(): boolean;
}

/** A tool list with its local verdicts. The same object comes again while the list and the pins are unchanged. */
export interface JudgedList {
  /** The JSON array as the server sent it. */
  readonly bytes: Buffer;
  readonly verdicts: readonly Verdict[];
}

export interface Auditor {
  /** Has the PDP check a sample of lists, off the request path. `route` is the HTTP method and path. */
  consider(list: JudgedList, route: string, caller?: string): void;
}

/** One guarded server. Its properties are live: read them at each use. */
export interface Asset {
  readonly id: string;
  /** A change of config is a new object. */
  readonly policy: Policy;
  /** Absent until pins were loaded once. */
  readonly pins: PinSet | undefined;
  /** Present when the source is `remote-pdp`. */
  readonly pdp: Pdp | undefined;
  /** Present when the source is `hybrid`. */
  readonly auditor: Auditor | undefined;
  readonly quarantine: Quarantine;
  readonly evidence: AssetEvidence;
  /** Calls back after each change of pins or policy, until the returned function is called. */
  onChange(listener: () => void): () => void;
}

/** What Envoy says of the route. Nothing in it comes from the client. */
export interface RouteIdentity {
  /** From the route's `x-driftgate-asset` gRPC metadata. */
  readonly assetId?: string;
  /** The `xds.route_name` attribute, for platforms that can't set metadata. */
  readonly routeName?: string;
}

export interface AssetDirectory {
  /** An unknown asset is one without pins. */
  resolve(route: RouteIdentity): Asset;
}
