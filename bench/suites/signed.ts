import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { authorizationTypes } from '@x402/evm';
import { Pool } from 'undici';
import { recoverTypedDataAddress } from 'viem';
import { verifyChain } from '../../src/mandate/ap2/verify.js';
import { signedPayments } from '../../src/mandate/x402/index.js';
import {
  AUDIENCE,
  budget,
  closed,
  extend,
  issuer,
  NOW,
  open,
  payees,
  range,
  recurrence,
  root,
} from '../../test/support/ap2.js';
import { driftgate } from '../../test/support/cli.js';
import { MCP_HEADERS, rpc } from '../../test/support/mcp-requests.js';
import { scratchFolder } from '../../test/support/paths.js';
import { startPaymentGateway } from '../../test/support/payment-gateway.js';
import { payCall } from '../../test/support/payments.js';
import { base64, offer, paymentFor, PERMIT2, tokenMandate, USDC, wallet } from '../../test/support/x402.js';
import { startServer } from '../filter/contenders.js';
import { cpuMicros } from '../filter/usage.js';
import type { Row } from '../row.js';

const CALLERS = 16;
const WORK = { name: 'call', format: 'json', result: { content: [{ type: 'text', text: 'done' }] } };
const LONG_LIVED = { exp: 4_000_000_000 };

const trustFile = join(scratchFolder(), 'trust.json');
writeFileSync(trustFile, JSON.stringify(issuer.jwk));

function timed(work, contender, times, task) {
  async function measure() {
    const start = performance.now();
    for (let turn = 0; turn < times; turn++) await task();
    return { 'ms each': (performance.now() - start) / times };
  }
  return { work, contender, measure };
}

function chainOf(hops, payeeCount) {
  const others = Array.from({ length: payeeCount - 1 }, (_, index) => `shop-${index}`);
  let chain = root(open([range(5000), payees('acme', ...others)]));
  for (let hop = 2; hop < hops; hop++) chain = extend(chain, open([range(5000)]));
  return extend(chain, closed(100));
}

function verifying() {
  return [
    [2, 1],
    [16, 1],
    [2, 500],
    [2, 5000],
  ].flatMap(([hops, payeeCount]) => {
    const chain = chainOf(hops, payeeCount);
    const work = `verify a chain: hops ${hops}, payees ${payeeCount}, ${Math.round(chain.length / 1000)} KB`;
    const args = ['mandate', 'verify', '-', '--trust', trustFile, '--at', `${NOW}`];
    return [
      timed(work, 'in process', Math.ceil(200_000 / chain.length), async () =>
        assert((await verifyChain(chain, { trust: [issuer.jwk], now: NOW })).valid),
      ),
      timed(work, 'command', 1, async () => assert.equal((await driftgate(args, { input: chain })).code, 0)),
    ];
  });
}

async function reading(times) {
  const reader = (payment) => {
    const request = { headers: new Map([['payment-signature', base64(payment)]]), calls: [] };
    return () => assert(signedPayments(request, Math.floor(Date.now() / 1000))[0].payment);
  };
  const payment = await paymentFor();
  const signed = {
    domain: { ...payment.accepted.extra, chainId: 84532, verifyingContract: USDC },
    types: authorizationTypes,
    primaryType: 'TransferWithAuthorization',
    message: payment.payload.authorization,
    signature: payment.payload.signature,
  };
  return [
    timed('read an EIP-3009 payment', 'driftgate', times, reader(payment)),
    timed('read an EIP-3009 payment', 'viem, the signature alone', times, async () =>
      assert.equal(await recoverTypedDataAddress(signed), wallet.address),
    ),
    timed('read a Permit2 payment', 'driftgate', times, reader(await paymentFor(offer(PERMIT2)))),
  ];
}

/** Gives three callers, each behind a route of its name, a mandate: from a chain, the same typed, and in a token. */
async function startGateway(upstream) {
  const callers = ['chain', 'typed', 'x402'];
  const gateway = await startPaymentGateway({
    upstream,
    config: {
      assets: Object.fromEntries(callers.map((fixed) => [fixed, { mandates: { caller: { fixed } } }])),
    },
    envoy: { routes: callers.map((asset) => ({ prefix: `/${asset}`, asset })) },
  });
  const chain = root(open([range(5000), payees('acme'), recurrence('ON_DEMAND'), budget(1e9)], LONG_LIVED));
  const { mandate } = await verifyChain(chain, { trust: [issuer.jwk], now: NOW });
  const flags = ['--trust', trustFile, '--caller', 'chain', '--audience', AUDIENCE];
  await gateway.cli(['mandate', 'add', '-', ...flags], chain);
  await gateway.admin('/mandates', {
    ...mandate,
    id: 'typed',
    caller: 'typed',
    audience: AUDIENCE,
    any_intent: true,
  });
  await gateway.admin('/mandates', tokenMandate({ caller: 'x402', budget_minor: 1e15 }));
  return gateway;
}

function calling(gateway, pool, count) {
  function through(contender, caller, { params }, newHeaders = async () => ({})) {
    const body = JSON.stringify(rpc('tools/call', { ...params, _meta: { work: WORK.name } }));
    async function measure() {
      const queue = await Promise.all(Array.from({ length: count }, newHeaders));
      const { pid } = gateway.services[0];
      const [start, cpu] = [performance.now(), cpuMicros(pid)];
      async function drain() {
        while (queue.length > 0) {
          const headers = { ...MCP_HEADERS, ...queue.pop() };
          const reply = await pool.request({ path: `/${caller}`, method: 'POST', headers, body });
          assert.deepEqual((await reply.body.json()).result, WORK.result);
        }
      }
      await Promise.all(Array.from({ length: CALLERS }, drain));
      return {
        'per s': (1000 * count) / (performance.now() - start),
        'CPU µs': (cpuMicros(pid) - cpu) / count,
      };
    }
    return { work: `a payment through Envoy, ${CALLERS} callers`, contender, measure };
  }
  const mapped = payCall({ currency: 'USD' });
  return [
    through('mapped, typed mandate', 'typed', mapped),
    through('mapped, mandate from a chain', 'chain', mapped),
    through('x402, each with a new nonce', 'x402', { params: { name: 'balance' } }, async () => ({
      'payment-signature': base64(await paymentFor()),
    })),
  ];
}

/** What a chain costs once, what a call under it costs, and what an x402 payment costs. */
export async function run({ quick }): Promise<Row[]> {
  const { rounds, count } = quick ? { rounds: 2, count: 500 } : { rounds: 5, count: 3000 };
  const server = await startServer(0);
  await server.teach(WORK);
  const gateway = await startGateway(server.origin);
  const pool = new Pool(gateway.url, { connections: CALLERS });
  try {
    const contenders = [...verifying(), ...(await reading(count / 5)), ...calling(gateway, pool, count)];
    const rows = contenders.map(({ work, contender }) => ({ work, contender, samples: {} }));
    // The first round only warms up.
    for (let round = 0; round <= rounds; round++) {
      for (const [index, { measure }] of contenders.entries()) {
        const measured = Object.entries(await measure());
        if (round > 0) for (const [unit, value] of measured) (rows[index].samples[unit] ??= []).push(value);
      }
    }
    return rows;
  } finally {
    await Promise.all([pool.destroy(), gateway.stop(), server.stop()]);
  }
}
