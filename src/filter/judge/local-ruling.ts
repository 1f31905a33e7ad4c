import type { Policy } from '../../config/policy.js';
import type { Catalog } from '../../drift/catalog.js';
import { digestOf, type DescriptorKind } from '../../drift/descriptor.js';
import type { PinSet } from '../../drift/pin-set.js';
import { treatmentOf } from '../../drift/treatment.js';
import type { Finding } from '../../evidence/finding.js';
import { findingOf, type Refusal } from '../refusal.js';
import type { JudgedItem, LocalList } from './local-list.js';
import { decisionIn, findingFor, KEPT, ruleOn, type Action, type Outcome, type Ruling } from './ruling.js';

export const NOTHING_FOUND: Outcome = { findings: [] };

export const SPEC_UNAVAILABLE: Refusal = {
  class: 'spec_unavailable',
  message: 'no approved pins are loaded for this server',
};

export const PDP_UNAVAILABLE: Refusal = {
  class: 'pdp_unavailable',
  message: 'the policy decision point did not answer',
};

export function ruleLocally(kind: DescriptorKind, list: LocalList, policy: Policy): Ruling {
  return ruleOn(list, policy.mode, (item) => {
    if (item.verdict?.status === 'approved') return KEPT;
    const action = actionFor(item, policy);
    return { action, findings: [findingFor(kind, item, action, policy.mode)] };
  });
}

function actionFor({ verdict, isFaithful }: JudgedItem, policy: Policy): Action {
  if (!verdict) return 'strip';
  const treatment = treatmentOf(verdict, policy.enforce);
  if (treatment === 'restore') return verdict.approved?.descriptor ?? 'strip';
  // A new tool that some client would read under another name could pose as a pinned one.
  return isFaithful ? treatment : 'strip';
}

/** For a list that is known to be complete. */
export function ruleOnRemovals(catalog: Catalog, list: LocalList, { mode, enforce }: Policy): Outcome {
  const missing = catalog.missingFrom(new Set(list.verdicts.map(({ name }) => name)));
  const findings = missing.map((name): Finding => ({
    class: 'removed_tool',
    severity: enforce.allowRemovedTools ? 'info' : 'critical',
    decision: enforce.allowRemovedTools ? 'allowed' : decisionIn(mode, 'blocked'),
    subject: catalog.kind,
    tool_name: name,
    approved_digest: catalog.variants(name)[0]?.digest,
  }));
  if (findings[0]?.decision !== 'blocked') return { findings };
  const message = `the server no longer lists ${missing.length} of its pinned ${catalog.kind}s`;
  return { findings, refusal: { class: 'removed_tool', message, detail: { missing: missing.slice(0, 20) } } };
}

/** `text` is undefined for instructions that are no string. */
export function ruleOnInstructions(text: string | undefined, pins: PinSet, { mode }: Policy): Outcome {
  const approved = pins.approvals.instructions;
  if (!approved || text === '' || (text !== undefined && pins.allowsInstructions(text))) return NOTHING_FOUND;
  const finding: Finding = {
    class: 'descriptor_drift',
    severity: 'critical',
    decision: decisionIn(mode, 'stripped'),
    subject: 'instructions',
    changes: ['description_changed'],
    approved_digest: approved[0] === undefined ? undefined : digestOf(approved[0]),
    observed_digest: text === undefined ? undefined : digestOf(text),
    local_verdict: 'descriptor_drift',
    observed: text,
  };
  return { findings: [finding], replacement: mode === 'enforce' ? null : undefined };
}

/** When whoever decides can't be asked. */
export function ruleWithout(refusal: Refusal, failsOpen: boolean, { mode }: Policy): Outcome {
  const decision = failsOpen ? 'allowed' : decisionIn(mode, 'blocked');
  const findings = [{ ...findingOf(refusal, !failsOpen), decision }];
  return { findings, refusal: decision === 'blocked' ? refusal : undefined };
}
