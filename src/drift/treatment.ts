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
export function treatmentOf(verdict: Verdict, rules: DriftRules): Treatment {
  switch (verdict.status) {
    case 'approved':
      return 'keep';
    case 'equivalent':
      return 'restore';
    case 'unpinned':
      return rules.allowAddedTools ? 'keep' : 'strip';
    case 'drifted':
      return actionOnDrift(verdict.changes, rules);
  }
}

/** The strictest action that applies wins. */
export function actionOnDrift(changes: readonly Change[], { onDrift }: DriftRules): DriftAction {
  const byChange: Partial<Record<Change, DriftAction>> = typeof onDrift === 'string' ? {} : onDrift;
  const restores = (change: Change) => onDrift === 'restore' || byChange[change] === 'restore';
  return changes.length > 0 && changes.every(restores) ? 'restore' : 'strip';
}
