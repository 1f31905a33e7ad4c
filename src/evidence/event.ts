import type { SourceName } from '../config/policy.js';
import type { Finding } from './finding.js';

const MAX_NAME_LENGTH = 256;
const MAX_NOTE_LENGTH = 1024;

/** What held when a finding was made. */
export interface Circumstances {
  readonly assetId: string;
  readonly source: SourceName;
  readonly assetVersion: string | undefined;
  readonly pinsDigest: string | undefined;
  readonly instanceId: string;
}

/** A²D's fields, which are null when they don't apply; then ours, which are left out. */
export function describeFinding(finding: Finding, caller: string | undefined, at: Circumstances) {
  return {
    class: finding.class,
    severity: finding.severity,
    decision: finding.decision,
    source: at.source === 'remote-pdp' ? 'remote_pdp' : at.source,
    asset_id: at.assetId,
    asset_version: at.assetVersion ?? null,
    policy_instance_id: at.instanceId,
    tool_name: clip(finding.tool_name, MAX_NAME_LENGTH) ?? null,
    local_verdict: finding.local_verdict ?? null,
    pdp_verdict: finding.pdp_verdict ?? null,
    note: clip(finding.note, MAX_NOTE_LENGTH) ?? null,
    subject: finding.subject,
    changes: finding.changes,
    approved_digest: finding.approved_digest,
    observed_digest: finding.observed_digest,
    pins_digest: at.pinsDigest,
    caller: clip(caller, MAX_NOTE_LENGTH),
  };
}

export type EventFields = ReturnType<typeof describeFinding>;

export type EvidenceEvent = EventFields & {
  /** Lets a receiver drop an event that a retry brought twice. */
  readonly id: string;
  /** How many occurrences it stands for. The counts of all events add up to all occurrences. */
  readonly count: number;
  /** Set on the event that sums up the repeats of an earlier one. */
  readonly repeat_of?: string;
};

function clip(text: string | undefined, length: number): string | undefined {
  // A slice would keep the whole of a huge name in memory; the round trip copies it.
  return text && text.length > length ? `${Buffer.from(text.slice(0, length)).toString()}…` : text;
}
