import { DriftgateError } from '../base/error.js';
import type { JsonObject } from '../base/json.js';
import type { EvidenceClass, Finding } from '../evidence/finding.js';

/** Outside the range that JSON-RPC and MCP reserve. */
export const REFUSAL_CODE = -31000;

/** Why a message doesn't pass. Nothing in it is text from the server. */
export interface Refusal {
  readonly class: EvidenceClass;
  readonly message: string;
  readonly detail?: JsonObject;
}

export function unchecked(message: string): Refusal {
  return { class: 'unchecked', message };
}

/** Turns a foreseen failure into a refusal. Anything else is a bug, and is thrown on. */
export function uncheckedBecause(what: 'request' | 'reply', caught: unknown): Refusal {
  if (!(caught instanceof DriftgateError)) throw caught;
  return unchecked(`the ${what} can't be checked: ${caught.message}`);
}

export function findingOf(refusal: Refusal, isBlocked: boolean): Finding {
  return {
    class: refusal.class,
    severity: isBlocked ? 'critical' : 'warning',
    decision: isBlocked ? 'blocked' : 'allowed',
    note: refusal.message,
  };
}

/** Ids are JSON text, so that they keep their type and all their digits. */
export function rpcResponse(
  id: string | undefined,
  outcome: { result: JsonObject } | { error: JsonObject },
): string {
  return `{"jsonrpc":"2.0","id":${id ?? 'null'},${JSON.stringify(outcome).slice(1)}`;
}

export function rpcError(id: string | undefined, refusal: Refusal, code = REFUSAL_CODE): string {
  const data = { class: refusal.class, ...refusal.detail };
  return rpcResponse(id, { error: { code, message: `driftgate: ${refusal.message}`, data } });
}
