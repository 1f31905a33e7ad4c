import type { JsonObject } from '../base/json.js';
import { VERSION } from '../base/version.js';
import { paramOf, type RpcCall } from '../mcp/request.js';
import type { Context } from './context.js';

/** The filter answers this method itself, so that `driftgate doctor` can tell that it is on a route. */
export const PROBE_METHOD = 'driftgate/probe';

export interface ProbeReport extends JsonObject {
  version: string;
  asset: string;
  mode: string;
  source: string;
  pins: { digest: string; tools: number; prompts: number | null } | null;
  quarantined: number;
  gateCalls: boolean;
  allowAddedTools: boolean;
  failOpenWithoutPins: boolean;
  mandates: 'off' | 'shadow' | 'enforce';
  /** Whether this request had a verified caller. */
  hasCaller: boolean;
  wiring: { replyBodies: string | null; canHoldHeaders: boolean; routePrefix: string | null };
}

/** An unguarded server could imitate the report, but can't put the caller's nonce in our log. */
export function answerProbe(context: Context, call: RpcCall): ProbeReport {
  const nonce = paramOf(call, 'nonce');
  if (typeof nonce === 'string' && /^[0-9a-f]{32}$/.test(nonce))
    context.filter.onProbe(nonce, context.origin.asset.id);
  return probeReport(context);
}

function probeReport({ origin, gate, caller }: Context): ProbeReport {
  const { asset, wiring } = origin;
  const { policy, pins } = asset;
  return {
    version: VERSION,
    asset: asset.id,
    mode: policy.mode,
    source: policy.decision.source,
    pins: pins ? { digest: pins.digest, tools: pins.tools.size, prompts: pins.prompts?.size ?? null } : null,
    quarantined: asset.quarantine.entries().length,
    gateCalls: policy.enforce.gateCalls,
    allowAddedTools: policy.enforce.allowAddedTools,
    failOpenWithoutPins: policy.failOpen.onSpecUnavailable,
    mandates: gate ? (gate.enforcing ? 'enforce' : 'shadow') : 'off',
    hasCaller: caller !== undefined,
    wiring: {
      replyBodies: wiring.replyBodies ?? null,
      canHoldHeaders: wiring.canHoldHeaders,
      routePrefix: origin.routePrefix ?? null,
    },
  };
}
