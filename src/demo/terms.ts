import type { Mandate } from '../mandate/input.js';

export const ASSET = 'bank';
export const CALLER = 'demo-agent';
export const PAYMENT_TOOL = 'pay_invoice';
export const BUDGET_MINOR = 10_000;

const AUDIENCE = 'https://pay.example';
const DAY_SEC = 86_400;

/** What the agent's user authorised. */
export function mandateAt(nowSec: number): Mandate {
  return {
    payee_id: 'acme',
    audience: AUDIENCE,
    max_amount_minor: 5000,
    currency: 'EUR',
    valid_from: nowSec,
    valid_until: nowSec + DAY_SEC,
    allowed_intents: [PAYMENT_TOOL],
  };
}

/** The content of the demo's driftgate.yaml. */
export function demoConfig(registryUrl: string, apiKeyFile: string): object {
  return {
    mode: 'enforce',
    a2d: { baseUrl: registryUrl, assetId: ASSET, apiKeyFile, refreshIntervalSec: 1, pdpTimeoutMs: 2000 },
    decision: { source: 'hybrid' },
    mandates: {
      caller: { fixed: CALLER },
      tools: {
        [PAYMENT_TOOL]: {
          amount_minor: '/amount',
          currency: '/currency',
          payee_id: '/payee',
          audience: { value: AUDIENCE },
          intent: { value: PAYMENT_TOOL },
          pass: ['/memo'],
        },
      },
    },
  };
}
