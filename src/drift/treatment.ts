import type { Verdict } from './catalog.js';
import type { Change, ContractChange } from './descriptor.js';

export type DriftAction = 'strip' | 'restore';

export interface DriftRules {
  /** A change class that the map leaves out is stripped. */
  readonly onDrift: DriftAction | Partial<Record<ContractChange, DriftAction>>;
  readonly allowAddedTools: boolean;
}

export type Treatment = 'keep' | DriftAction;

/** What `enforce` does with a descriptor. */
export function treatmentOf(verdict: Verdict, { onDrift, allowAddedTools }: DriftRules): Treatment {
  switch (verdict.status) {
    case 'approved':
      return 'keep';
    case 'equivalent':
      return 'restore';
    case 'unpinned':
      return allowAddedTools ? 'keep' : 'strip';
    case 'drifted': {
      if (typeof onDrift === 'string') return onDrift;
      const byChange: Partial<Record<Change, DriftAction>> = onDrift;
      return verdict.changes.every((change) => byChange[change] === 'restore') ? 'restore' : 'strip';
    }
  }
}
