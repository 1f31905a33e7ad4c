import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Clock } from '../../base/clock.js';
import { messageOf } from '../../base/error.js';
import { sha256 } from '../../base/sha256.js';
import type { AssetSettings } from '../../config/config.js';
import type { Verdict } from '../../drift/catalog.js';
import { treatmentOf } from '../../drift/treatment.js';
import type { AssetEvidence, Decision, Finding } from '../../evidence/finding.js';
import type { Auditor, JudgedList, Pdp } from '../asset.js';
import { isSampled } from './sampler.js';

const MAX_IN_FLIGHT = 8;
/** A sampled window on a busy route must not cost as much as `remote-pdp`. */
const MAX_REPEAT_AUDITS_PER_SECOND = 50;
const PAUSE_AFTER_FAILURE_MS = 1000;
const MAX_REMEMBERED_LISTS = 256;
const MAX_ROUTE_LENGTH = 256;

const LOCAL_VERDICTS = {
  approved: 'approved',
  equivalent: 'approved',
  drifted: 'descriptor_drift',
  unpinned: 'unpinned',
} as const;

export interface AuditorOptions {
  readonly settings: AssetSettings;
  readonly windowMs: number;
  readonly pdp: Pdp;
  readonly evidence: AssetEvidence;
  readonly clock: Clock;
}

/** Has the PDP check each distinct list once, and every list on a route during its sampled windows. */
export class HybridAuditor implements Auditor {
  readonly #keys = new WeakMap<JudgedList, string>();
  readonly #audited = new LRUCache<string, true>({ maxSize: MAX_REMEMBERED_LISTS, sizeCalculation: () => 1 });
  #lastSample = { route: '', window: -1, sampled: false };
  #repeatAudits = { second: 0, count: 0 };
  #inFlight = 0;
  #pausedUntil = 0;

  constructor(private readonly options: AuditorOptions) {}

  consider(list: JudgedList, route: string, caller?: string): void {
    const { settings, clock } = this.options;
    const now = clock();
    if (settings.decision.hybridSampleRate === 0) return;
    if (this.#inFlight >= MAX_IN_FLIGHT || now < this.#pausedUntil) return;
    const key = this.#keyOf(list);
    if (this.#audited.get(key) && !(this.#isSampled(route, now) && this.#spendRepeat(now))) return;
    this.#audited.set(key, true);
    void this.#audit(list, key, caller);
  }

  /** A list is distinct by its descriptors and by what we made of them. */
  #keyOf(list: JudgedList): string {
    return this.#keys.getOrInsertComputed(list, () =>
      sha256(list.verdicts.map(({ digest, status }) => digest + status).join()),
    );
  }

  #isSampled(route: string, now: number): boolean {
    const { settings, windowMs } = this.options;
    const window = Math.floor(now / windowMs);
    if (this.#lastSample.route !== route || this.#lastSample.window !== window) {
      // A query holds session ids, which would make each request a route of its own.
      const [path = ''] = route.slice(0, MAX_ROUTE_LENGTH).split('?');
      this.#lastSample = {
        route,
        window,
        sampled: isSampled(path, window, settings.decision.hybridSampleRate),
      };
    }
    return this.#lastSample.sampled;
  }

  #spendRepeat(now: number): boolean {
    const second = Math.floor(now / 1000);
    if (this.#repeatAudits.second !== second) this.#repeatAudits = { second, count: 0 };
    return ++this.#repeatAudits.count <= MAX_REPEAT_AUDITS_PER_SECOND;
  }

  async #audit(list: JudgedList, key: string, caller: string | undefined): Promise<void> {
    const { settings, pdp, evidence, clock } = this.options;
    this.#inFlight++;
    try {
      // Envoy gets its answer first.
      await nextTurn();
      evidence.report(disagreements(list.verdicts, await pdp.keptOf(list.bytes), settings), caller);
    } catch (caught) {
      this.#audited.delete(key);
      this.#pausedUntil = clock() + PAUSE_AFTER_FAILURE_MS;
      const note = messageOf(caught);
      evidence.report([{ class: 'pdp_unavailable', severity: 'warning', decision: 'allowed', note }]);
    } finally {
      this.#inFlight--;
    }
  }
}

function disagreements(
  verdicts: readonly Verdict[],
  kept: ReadonlySet<string>,
  settings: AssetSettings,
): Finding[] {
  // The PDP answers by name, so of twins the worse one speaks for both.
  const byName = new Map<string, Verdict>();
  for (const verdict of verdicts) {
    if (!byName.has(verdict.name) || !isApproved(verdict)) byName.set(verdict.name, verdict);
  }
  return [...byName.values()]
    .filter((verdict) => isApproved(verdict) !== kept.has(verdict.name))
    .map((verdict) => ({
      class: 'pdp_disagreement',
      severity: 'warning',
      decision: localDecision(verdict, settings),
      subject: 'tool',
      tool_name: verdict.name,
      changes: verdict.changes,
      approved_digest: verdict.approved?.digest,
      observed_digest: verdict.digest,
      local_verdict: LOCAL_VERDICTS[verdict.status],
      pdp_verdict: kept.has(verdict.name) ? 'kept' : 'blocked',
    }));
}

function isApproved({ status }: Verdict): boolean {
  return LOCAL_VERDICTS[status] === 'approved';
}

function localDecision(verdict: Verdict, { mode, enforce }: AssetSettings): Decision {
  const treatment = treatmentOf(verdict, enforce);
  if (mode === 'observe' || treatment === 'keep') return 'allowed';
  if (mode === 'warn') return isApproved(verdict) ? 'allowed' : 'annotated';
  return treatment === 'strip' ? 'stripped' : 'restored';
}
