import { generateKeyPairSync } from 'node:crypto';
import { Signer } from '../../src/ledger/checkpoint.js';
import { exportLines } from '../../src/ledger/export.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { rpc } from './mcp-requests.js';

export const PAY_TOOL = {
  name: 'pay',
  description: 'Pays an invoice.',
  inputSchema: {
    type: 'object',
    properties: {
      amount: { type: 'integer' },
      currency: { type: 'string' },
      payee: { type: 'string' },
      memo: { type: 'string' },
      card: { type: 'string' },
      quantity: { type: 'integer' },
    },
  },
};
const plainTool = (name, annotations = {}) => ({ name, inputSchema: { type: 'object' }, annotations });
export const PAYMENT_TOOLS = [PAY_TOOL, plainTool('balance', { readOnlyHint: true }), plainTool('wire')];

export const PAY_MAPPING = {
  amount_minor: '/amount',
  currency: '/currency',
  payee_id: '/payee',
  audience: { value: 'https://pay.example' },
  intent: { value: 'pay_invoice' },
  pass: ['/memo', '/card'],
  record: ['/memo'],
};

/** The `mandates` key of a config. */
export const mandatesConfig = (keys = {}) => ({
  caller: { fixed: 'agent' },
  tools: { pay: PAY_MAPPING },
  ...keys,
});

/** A stored mandate that allows `payCall()`. */
export const mandateDocument = (fields = {}) => ({
  caller: 'agent',
  payee_id: 'acme',
  audience: 'https://pay.example',
  max_amount_minor: 5000,
  currency: 'EUR',
  valid_from: 0,
  valid_until: 4_000_000_000,
  allowed_intents: ['pay_invoice'],
  ...fields,
});

export const payCall = (args = {}, id = 1) =>
  rpc('tools/call', { name: 'pay', arguments: { amount: 100, currency: 'EUR', payee: 'acme', ...args } }, id);

/** The rule that a reply names, or ALLOW. */
export function verdictOf({ result, error }) {
  if (error) return `error: ${error.message}`;
  return result._meta?.['driftgate/denial']?.rule ?? 'ALLOW';
}

/** What `payCall({ amount })` asks of the ledger. */
export const claimOf = (amount = 100, fields = {}) => ({
  about: { tool: 'pay' },
  payment: {
    money: { amount: BigInt(amount), currency: 'EUR' },
    payee_id: 'acme',
    audience: 'https://pay.example',
    intent: 'pay_invoice',
    ...fields,
  },
});

export const requestOf = (claims, fields = {}) => ({
  asset: 'shop',
  caller: 'agent',
  book: 'real',
  claims,
  ...fields,
});

export const newSigner = () => new Signer(generateKeyPairSync('ed25519').privateKey);

export function ledgerAt(location, { signer = newSigner(), ...options } = {}) {
  return new Ledger({ location, signer: async () => signer, clock: Date.now, ...options });
}

export async function linesOf(ledger) {
  const all = [];
  for await (const lines of exportLines(await ledger.store())) all.push(...lines);
  return all;
}

export const receiptsOf = async (ledger) =>
  (await linesOf(ledger)).map((line) => JSON.parse(line)).filter(({ type }) => type !== 'checkpoint');
