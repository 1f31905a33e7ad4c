import { sha256 } from '../../base/sha256.js';
import type { Claim } from '../../ledger/decide.js';

/**
 * Ties a `requestState` to the payment that it was issued for. A server may keep the pending payment in that
 * state, and would then pay it when a call for one cent resumes it.
 */
export function continuationKey(asset: string, { about, payment }: Claim, requestState: string): string {
  const { money, payee_id, audience, intent } = payment ?? {};
  const action = [money?.amount.toString(), money?.currency, payee_id, audience, intent];
  return sha256(JSON.stringify([asset, about.tool, action, requestState]));
}
