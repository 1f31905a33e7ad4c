import type { Mode, SourceName } from '../config/policy.js';
import type { Change, DescriptorKind } from '../drift/descriptor.js';

/** One asset, as `GET /status` shows it. */
export interface AssetStatus {
  readonly id: string;
  readonly mode: Mode;
  readonly source: SourceName;
  /** The lock file's path, or the registry's URL. */
  readonly origin: string | null;
  readonly pins: {
    readonly tools: number;
    readonly version?: string;
    /** Since the registry last confirmed them. */
    readonly ageSec?: number;
  } | null;
  readonly stale: boolean;
  /** Why the last attempt to load pins failed. */
  readonly problem: string | null;
  /** What a client got from the last complete list. */
  readonly toolsLeft: number | null;
  readonly quarantined: readonly {
    readonly kind: DescriptorKind;
    readonly name: string;
    readonly changes: readonly Change[];
    readonly digest: string;
    readonly lastDriftAt: string;
    readonly backAsApproved: boolean;
  }[];
  readonly mandates: 'enforce' | 'shadow' | null;
  readonly evidenceBacklog: number;
}

export interface ServiceStatus {
  readonly version: string;
  readonly ready: boolean;
  readonly config: { readonly file: string | null; readonly problem: string | null };
  readonly assets: readonly AssetStatus[];
}
