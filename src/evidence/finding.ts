import type { Change, Descriptor } from '../drift/descriptor.js';

export type EvidenceClass =
  | 'descriptor_drift'
  | 'unpinned_tool'
  | 'removed_tool'
  | 'spec_unavailable'
  | 'spec_stale'
  | 'pdp_unavailable'
  | 'pdp_disagreement'
  /** A message could not be checked: `blocked`, or `allowed` unchecked. */
  | 'unchecked';

export type Decision = 'stripped' | 'restored' | 'annotated' | 'allowed' | 'blocked';

/** What was seen and decided. The evidence pipeline adds the asset, its source and pins, the caller and the time. */
export interface Finding {
  readonly class: EvidenceClass;
  readonly severity: 'critical' | 'warning' | 'info';
  readonly decision: Decision;
  readonly subject?: 'tool' | 'prompt' | 'instructions';
  /** A tool's or a prompt's name. */
  readonly tool_name?: string;
  readonly changes?: readonly Change[];
  readonly approved_digest?: string;
  readonly observed_digest?: string;
  readonly local_verdict?: 'approved' | 'descriptor_drift' | 'unpinned';
  readonly pdp_verdict?: 'kept' | 'blocked';
  readonly note?: string;
  /** The unapproved descriptor or instructions, for review. Never logged. */
  readonly observed?: Descriptor | string;
}

/** Where one asset's findings go. No method waits or throws. */
export interface AssetEvidence {
  /** A list that is seen again is reported with the same array, so a repeat can be folded by identity. */
  report(findings: readonly Finding[], caller?: string): void;
  /** Counts a list that was judged, with the number of tools that the client got from a complete one. */
  listJudged(clean: boolean, toolsLeft: number | undefined): void;
}
