import { actionOnDrift } from '../../drift/treatment.js';
import type { Finding } from '../../evidence/finding.js';
import { INVOKED_KIND, type RpcCall } from '../../mcp/request.js';
import type { Judge } from '../judge/judge.js';
import { PDP_UNAVAILABLE, ruleWithout } from '../judge/local-ruling.js';
import { boundedName, type Outcome } from '../judge/ruling.js';
import type { Refusal } from '../refusal.js';

/** For when the pins may not stand in for a PDP that is down, or there are none. */
function withoutDecider(judge: Judge, byPdp: boolean): Outcome | undefined {
  const { asset, policy } = judge;
  if (byPdp && !policy.failOpen.onPdpUnavailable && asset.pdp?.isDown())
    return ruleWithout(PDP_UNAVAILABLE, false, policy);
  return judge.pins ? undefined : judge.withoutPins();
}

/** Refuses a call to what `enforce` keeps out of lists. The other modes only report it. */
export function gateCall(judge: Judge, call: RpcCall, caller: string | undefined): Refusal | undefined {
  const { asset, policy } = judge;
  const kind = INVOKED_KIND.get(call.method);
  if (!kind || call.name === undefined || !policy.enforce.gateCalls) return undefined;

  const byPdp = kind === 'tool' && asset.pdp !== undefined;
  const pdpAllows = byPdp ? judge.pdpMemory.allows(call.name) : undefined;
  if (pdpAllows) return undefined;
  const undecided = pdpAllows === undefined && withoutDecider(judge, byPdp);
  if (undecided) {
    asset.evidence.report(undecided.findings, caller);
    return undecided.refusal;
  }

  const catalog = judge.catalog(kind);
  if (!catalog && !byPdp) return undefined;
  const isPinned = catalog?.has(call.name) ?? false;
  const changes = asset.quarantine.changesOf(kind, call.name);
  if (pdpAllows === undefined) {
    const passes = isPinned
      ? !changes || actionOnDrift(changes, policy.enforce) === 'restore'
      : policy.enforce.allowAddedTools && !byPdp;
    if (passes) return undefined;
  }

  const name = boundedName(call.name);
  const finding: Finding = {
    class: isPinned ? 'descriptor_drift' : 'unpinned_tool',
    severity: isPinned ? 'critical' : 'warning',
    decision: policy.mode === 'enforce' ? 'blocked' : 'allowed',
    subject: kind,
    tool_name: name,
    changes,
    note: call.method,
  };
  asset.evidence.report([finding], caller);
  if (policy.mode !== 'enforce') return undefined;
  return {
    class: finding.class,
    message: `the ${kind} ${JSON.stringify(name)} ${isPinned ? 'has changed since it was approved' : 'is not approved'}`,
    detail: { [kind]: name, ...(changes && { changes: [...changes] }) },
  };
}
