import type { Logger } from 'pino';
import type { Clock } from '../base/clock.js';
import { sha256 } from '../base/sha256.js';
import { describeFinding, type Circumstances, type EvidenceEvent } from './event.js';
import type { AssetEvidence, Decision, EvidenceClass, Finding } from './finding.js';
import { FOLD_WINDOW_MS, type Fold, type Folder, type FoldGroup } from './folder.js';
import type { Metrics } from './metrics.js';

/** For one asset and class, so that a flood of invented names can't fill the disk, nor hide drift. */
export const MAX_NEW_EVENTS_PER_WINDOW = 20_000;
const MAX_CALLERS_PER_LIST = 1000;

const LEVELS = { critical: 'error', warning: 'warn', info: 'info' } as const;

export interface EvidenceServices {
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly folder: Folder;
}

/** The asset that evidence is about. */
export interface EvidenceOwner {
  /** The `asset` label of its metrics. */
  readonly label: string;
  circumstances(): Circumstances;
  logsLocally(): boolean;
  /** Takes each event once; the first of its kind comes with its finding. */
  forward(event: EvidenceEvent, finding?: Finding): void;
}

interface Tally {
  readonly labels: { asset: string; class: EvidenceClass; decision: Decision };
  count: number;
}

/** What became of one caller's findings, and becomes of their repeats. */
interface Handling {
  readonly group: FoldGroup;
  /** How many were past their budget, and when the first of those budgets is renewed. */
  readonly dropped: number;
  readonly holdsUntil: number;
}

interface SeenList {
  readonly tallies: readonly Tally[];
  readonly byCaller: Map<string | undefined, Handling>;
}

/** Turns one asset's findings into metrics and events. */
export class Recorder implements AssetEvidence {
  /** Of the last complete list. */
  toolsLeft: number | undefined;
  readonly #seen = new WeakMap<readonly Finding[], SeenList>();
  readonly #budgets = new Map<EvidenceClass, { endsAt: number; used: number }>();

  constructor(
    private readonly owner: EvidenceOwner,
    private readonly services: EvidenceServices,
  ) {}

  listJudged(clean: boolean, toolsLeft: number | undefined): void {
    this.services.metrics.lists.inc({ asset: this.owner.label, result: clean ? 'clean' : 'drifted' });
    this.toolsLeft = toolsLeft ?? this.toolsLeft;
  }

  report(findings: readonly Finding[], caller?: string): void {
    if (findings.length === 0) return;
    const { clock, folder, metrics } = this.services;
    const seen = this.#seen.getOrInsertComputed(findings, () => ({
      tallies: this.#tally(findings),
      byCaller: new Map(),
    }));
    for (const { labels, count } of seen.tallies) metrics.decisions.inc(labels, count);

    let handling = seen.byCaller.get(caller);
    if (!handling || handling.holdsUntil <= clock() || !folder.repeat(handling.group)) {
      handling = this.#handle(findings, caller);
      // Groups end all at once. Those of callers who don't come back would keep their closed folds alive.
      const [first] = seen.byCaller.values();
      if (seen.byCaller.size >= MAX_CALLERS_PER_LIST || (first && folder.hasEnded(first.group)))
        seen.byCaller.clear();
      seen.byCaller.set(caller, handling);
      folder.trim();
    }
    if (handling.dropped > 0) metrics.evidenceDropped.inc({ reason: 'rate_limit' }, handling.dropped);
  }

  #handle(findings: readonly Finding[], caller: string | undefined): Handling {
    const at = this.owner.circumstances();
    const folds: Fold[] = [];
    let holdsUntil = Infinity;
    for (const finding of findings) {
      const fold = this.#fold(finding, caller, at);
      if (fold) folds.push(fold);
      else holdsUntil = Math.min(holdsUntil, this.#budgets.get(finding.class)?.endsAt ?? 0);
    }
    return { group: this.services.folder.group(folds), dropped: findings.length - folds.length, holdsUntil };
  }

  #tally(findings: readonly Finding[]): Tally[] {
    const tallies = new Map<string, Tally>();
    for (const { class: kind, decision } of findings) {
      const key = `${kind} ${decision}`;
      const labels = { asset: this.owner.label, class: kind, decision };
      tallies.getOrInsert(key, { labels, count: 0 }).count++;
    }
    return [...tallies.values()];
  }

  #fold(finding: Finding, caller: string | undefined, at: Circumstances): Fold | undefined {
    const key = keyOf(finding, caller, at);
    const known = this.services.folder.find(key);
    if (known) {
      known.repeats++;
      return known;
    }
    if (!this.#spendBudget(finding.class)) return undefined;
    const fold = this.services.folder.open(key, describeFinding(finding, caller, at), this.#emit);
    this.#emit({ ...fold.fields, id: fold.id, count: 1 }, finding);
    return fold;
  }

  readonly #emit = (event: EvidenceEvent, finding?: Finding): void => {
    if (this.owner.logsLocally()) this.services.log[LEVELS[event.severity]](event, 'evidence');
    this.owner.forward(event, finding);
  };

  #spendBudget(kind: EvidenceClass): boolean {
    const { clock, log } = this.services;
    const now = clock();
    let budget = this.#budgets.get(kind);
    if (!budget || budget.endsAt <= now) {
      budget = { endsAt: now + FOLD_WINDOW_MS, used: 0 };
      this.#budgets.set(kind, budget);
    }
    if (++budget.used <= MAX_NEW_EVENTS_PER_WINDOW) return true;
    if (budget.used === MAX_NEW_EVENTS_PER_WINDOW + 1) {
      log.warn(
        { asset: this.owner.label },
        `more than ${MAX_NEW_EVENTS_PER_WINDOW} distinct ${kind} events in a minute; the rest are only counted`,
      );
    }
    return false;
  }
}

function keyOf(finding: Finding, caller: string | undefined, at: Circumstances): string {
  const key = JSON.stringify([
    at.assetId,
    at.source,
    // A rollback brings back an earlier digest, and the registry must hear again of what it had approved.
    at.assetVersion,
    at.pinsDigest,
    caller,
    finding.class,
    finding.decision,
    finding.subject,
    finding.tool_name,
    finding.observed_digest,
    finding.pdp_verdict,
    finding.note,
  ]);
  // Thousands are held for a minute, and the text would be half of each.
  return sha256(key);
}
