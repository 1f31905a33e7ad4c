import { x402Client } from '@x402/core/client';
import { ExactEvmScheme } from '@x402/evm/exact/client';
import { UptoEvmScheme } from '@x402/evm/upto/client';
import { ExactEvmSchemeV1, NETWORKS } from '@x402/evm/v1';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';

// Payments come from the official client packages, with a throwaway key. No chain is ever asked.

export const SHOP = '0x209693Bc6afc0C5328bA36FaF03C514EF312287C';
export const STRANGER = '0x00000000000000000000000000000000000000aa';
export const USDC = '0x036CbD53842c5426634e7929541eC2318f3dCF7e';
export const CURRENCY = `eip155:84532/erc20:${USDC.toLowerCase()}`;

const NAMES = { name: 'USDC', version: '2' };
export const PERMIT2 = { extra: { ...NAMES, assetTransferMethod: 'permit2' } };
export const UPTO = { scheme: 'upto', extra: { ...PERMIT2.extra, facilitatorAddress: STRANGER } };

export const wallet = privateKeyToAccount(generatePrivateKey());

/** A client that pays whatever it is asked. */
export function payingClient(signer = wallet) {
  const client = new x402Client()
    .setSpendControls(false)
    .register('eip155:*', new ExactEvmScheme(signer))
    .register('eip155:*', new UptoEvmScheme(signer));
  for (const network of NETWORKS) client.registerV1(network, new ExactEvmSchemeV1(signer));
  return client;
}

const COMMON = { scheme: 'exact', asset: USDC, payTo: SHOP, maxTimeoutSeconds: 600, extra: NAMES };

/** What a server asks for: by default a cent in USDC on Base Sepolia. */
export const offer = (terms = {}) => ({
  x402Version: 2,
  resource: { url: 'https://shop.example/report' },
  accepts: [{ ...COMMON, network: 'eip155:84532', amount: '10000', ...terms }],
});

export const offerV1 = ({ amount = '10000', ...terms } = {}) => ({
  x402Version: 1,
  accepts: [
    {
      ...COMMON,
      network: 'base-sepolia',
      maxAmountRequired: amount,
      resource: 'https://shop.example/report',
      description: 'A report',
      ...terms,
    },
  ],
});

/** As it reads after a trip through JSON. */
export async function paymentFor(asked = offer(), signer = wallet) {
  return JSON.parse(JSON.stringify(await payingClient(signer).createPaymentPayload(asked)));
}

export const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64');

/** An offer as the result of a tool call. */
export const offerResult = (asked) => ({
  isError: true,
  structuredContent: asked,
  content: [{ type: 'text', text: JSON.stringify(asked) }],
});

/** A stored mandate that allows `offer()`. */
export const tokenMandate = (fields = {}) => ({
  caller: 'agent',
  payee_id: SHOP,
  audience: 'x402',
  allowed_intents: ['x402'],
  currency: CURRENCY,
  max_amount_minor: 10_000,
  valid_from: 0,
  valid_until: 4_000_000_000,
  ...fields,
});
