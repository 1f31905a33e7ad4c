import { LRUCache } from 'lru-cache';
import type { Clock } from '../../base/clock.js';
import type { Mode } from '../../config/policy.js';
import type { Verdict } from '../../drift/catalog.js';
import { contractOf, type Descriptor } from '../../drift/descriptor.js';
import type { Finding } from '../../evidence/finding.js';
import { QUIET_PERIOD_MS, type Quarantine } from '../../pins/quarantine.js';
import type { JudgedItem, LocalList } from './local-list.js';
import { findingFor, KEPT, ruleOn, type Action, type Ruling } from './ruling.js';

const MAX_REMEMBERED_NAME_BYTES = 1024 * 1024;

/** `hasPins` says whether there is a local verdict for the PDP to disagree with. */
export function ruleByPdp(list: LocalList, kept: ReadonlySet<string>, mode: Mode, hasPins: boolean): Ruling {
  const twins = twinNames(list.verdicts);
  return ruleOn(list, mode, (item) => {
    const { verdict } = item;
    if (!verdict) return { action: 'strip', findings: [findingFor('tool', item, 'strip', mode)] };
    const isKept = kept.has(verdict.name);
    if (isKept && verdict.status === 'approved') return KEPT;

    const action = isKept ? actionWhenKept(item, verdict, twins) : 'strip';
    const finding: Finding = {
      ...findingFor('tool', item, action, mode),
      pdp_verdict: isKept ? 'kept' : 'blocked',
    };
    const isNewAndKept = verdict.status === 'unpinned' && action !== 'strip';
    const findings = isNewAndKept ? [] : [finding];
    if (hasPins && isKept !== (verdict.status === 'approved' || verdict.status === 'equivalent')) {
      const decision = isNewAndKept ? 'allowed' : finding.decision;
      findings.push({ ...finding, class: 'pdp_disagreement', severity: 'warning', decision });
    }
    return { action, findings };
  });
}

function actionWhenKept(item: JudgedItem, verdict: Verdict, twins: ReadonlySet<string>): Action {
  if (verdict.approved) return verdict.approved.descriptor;
  // The PDP answers by name, so it has not said which twin it keeps.
  return twins.has(verdict.name) ? 'strip' : contractOf('tool', item.descriptor as Descriptor);
}

function twinNames(verdicts: readonly Verdict[]): Set<string> {
  const seen = new Set<string>();
  return new Set(verdicts.map(({ name }) => name).filter((name) => seen.size === seen.add(name).size));
}

interface LastWord {
  readonly isKept: boolean;
  readonly blockedAt: number;
  readonly blockedDigest?: string;
}

/** What the PDP last said of each tool, for the call gate. */
export class PdpMemory {
  private readonly words = new LRUCache<string, LastWord>({
    maxSize: MAX_REMEMBERED_NAME_BYTES,
    sizeCalculation: (_, name) => name.length + 100,
  });

  constructor(
    private readonly quarantine: Quarantine,
    private readonly clock: Clock,
  ) {}

  record(verdicts: readonly Verdict[], kept: ReadonlySet<string>, hasPins: boolean): void {
    for (const { name, digest, status } of verdicts) {
      const last = this.words.get(name);
      if (kept.has(name)) {
        const blockedAt = last && last.blockedDigest !== digest ? last.blockedAt : -Infinity;
        this.words.set(name, { ...last, isKept: true, blockedAt });
        if (status !== 'drifted') this.quarantine.approve('tool', name, (seen) => seen.digest === digest);
        continue;
      }
      // With pins, the gate refuses an unpinned name without being told.
      if (last || status !== 'unpinned' || !hasPins) {
        this.words.set(name, { isKept: false, blockedAt: this.clock(), blockedDigest: digest });
      }
      // So that the block survives a restart. No contract: the pins that approve it must not lift it.
      if (status === 'approved' || status === 'equivalent') {
        this.quarantine.sawDrift('tool', name, { digest, contract: '', changes: [] });
      }
    }
  }

  /** Undefined if the PDP has said nothing of the tool. */
  allows(name: string): boolean | undefined {
    const word = this.words.get(name);
    return word && word.isKept && this.clock() - word.blockedAt >= QUIET_PERIOD_MS;
  }

  /** Once the pins decide again, what the PDP said of earlier descriptors no longer counts. */
  forget(): void {
    this.words.clear();
  }
}
