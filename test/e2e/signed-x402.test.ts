import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { wrapFetchWithPayment } from '@x402/fetch';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { post, rpc } from '../support/mcp-requests.js';
import { framed, JSON_TYPE, resultText } from '../support/mcp-server.js';
import { projectPath } from '../support/paths.js';
import { startPaymentGateway, startPaymentServer, tally } from '../support/payment-gateway.js';
import { mandateDocument, payCall, verdictOf } from '../support/payments.js';
import { describeNeeding } from '../support/requirements.js';
import {
  base64,
  offer,
  offerResult,
  offerV1,
  payingClient,
  paymentFor,
  PERMIT2,
  STRANGER,
  tokenMandate,
  UPTO,
  wallet,
} from '../support/x402.js';

const ON_BASE = { network: 'eip155:8453' };
const REFUSED = [
  ['over the cap', { amount: '10001' }, 'amount'],
  ['to another recipient', { payTo: STRANGER }, 'payee'],
  ['on another network', ON_BASE, 'currency'],
  ['in another token', { asset: STRANGER }, 'currency'],
  ['that outlasts the mandate', { maxTimeoutSeconds: 4_000_000_000 }, 'window'],
];

/** The ways in which a server asks for payment. */
const asking = {
  header: (asked) => ({
    status: 402,
    headers: { ...JSON_TYPE, 'payment-required': base64(asked) },
    body: '{}',
  }),
  body: (asked) => ({ status: 402, body: JSON.stringify(asked) }),
  json: (asked, id) => framed('json', resultText(id, offerResult(asked))),
  events: (asked, id) => framed('events', resultText(id, offerResult(asked))),
};

/** An offer releases nothing if its id was used before in the session, so no two clients may share one. */
function newSession({ id, params: { protocolVersion } }) {
  const result = { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'shop', version: '1' } };
  return { headers: { ...JSON_TYPE, 'mcp-session-id': randomUUID() }, body: resultText(id, result) };
}

const withPayment = (call, payment) => ({
  ...call,
  params: { ...call.params, _meta: { 'x402/payment': payment } },
});
const balanceCall = (id = 1) => rpc('tools/call', { name: 'balance', arguments: {} }, id);
const verdictText = ({ result, error }) => error?.message ?? result.content[0].text;

describeWithEnvoy('x402 payments through Envoy', () => {
  let server, gateway, url, arrived;
  let granted = 0;

  beforeAll(async () => {
    server = await startPaymentServer();
    gateway = await startPaymentGateway({ upstream: server.origin });
    url = `${gateway.url}/mcp`;
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));
  beforeEach(async () => {
    server.reset();
    charge(() => undefined);
    await gateway.admin('/mandates/revoke', { caller: 'agent' });
  });

  /** The server answers with `ask(message)` until it is paid, and keeps its payments in `arrived`. */
  function charge(ask) {
    arrived = [];
    server.answer = ({ request, message }) => {
      if (message?.method === 'initialize') return newSession(message);
      const inHeaders = ['payment-signature', 'x-payment'].flatMap((name) => request.headers[name] ?? []);
      const inCalls = [message].flat().flatMap((call) => call?.params?._meta?.['x402/payment'] ?? []);
      arrived.push(...inHeaders, ...inCalls);
      const isResource = request.url === '/report';
      if (inHeaders.length + inCalls.length > 0) return isResource ? { body: '{"report":1}' } : undefined;
      return isResource || message?.method === 'tools/call' ? ask(message) : undefined;
    };
  }

  /** Resolves to a function that tells what is held against the mandate. */
  async function grant(mandate) {
    const id = `m-${granted++}`;
    expect((await gateway.admin('/mandates', { id, ...mandate })).status).toBe(201);
    return async () => {
      const { spent_minor: spent, count } = await gateway.standing(id);
      return { spent, count };
    };
  }

  const payingFetch = () => wrapFetchWithPayment(fetch, payingClient());
  const send = async (payment, call = balanceCall()) =>
    verdictOf((await post(url, withPayment(call, payment))).message);

  async function callOverPayingFetch({ params }) {
    const client = new Client({ name: 'agent', version: '1' });
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: payingFetch() }));
    return verdictOf({ result: await client.callTool(params).finally(() => client.close()) });
  }

  describe.each([
    [
      'a plain HTTP request',
      async (asked) => {
        charge(() => asking.header(asked));
        const response = await payingFetch()(`${gateway.url}/report`);
        const { report, error } = await response.json();
        expect(response.status).toBe(report ? 200 : 403);
        return report ? 'ALLOW' : error.data.rule;
      },
    ],
    [
      'the header of an MCP call',
      (asked) => {
        charge(() => asking.header(asked));
        return callOverPayingFetch(balanceCall());
      },
    ],
    ['_meta', async (asked) => send(await paymentFor(asked))],
  ])('in %s', (_, buy) => {
    test('each kind arrives while the budget lasts', async () => {
      const usage = await grant(tokenMandate({ budget_minor: 35_000 }));
      for (const kind of [{}, PERMIT2, UPTO]) {
        arrived = [];
        expect([await buy(offer(kind)), arrived.length]).toEqual(['ALLOW', 1]);
      }
      arrived = [];
      expect([await buy(offer()), arrived.length]).toEqual(['budget', 0]);
      expect(await usage()).toEqual({ spent: 30_000, count: 3 });
    });

    test.each(REFUSED)('one %s does not arrive', async (_, terms, rule) => {
      const usage = await grant(tokenMandate());
      for (const kind of [{}, PERMIT2]) expect(await buy(offer({ ...kind, ...terms }))).toBe(rule);
      expect([arrived, await usage()]).toEqual([[], { spent: 0, count: 0 }]);
    });
  });

  test('without a mandate none arrives', async () => {
    expect([await send(await paymentFor()), arrived]).toEqual(['mandate', []]);
  });

  test('a payment on another network is not let through by what it claims', async () => {
    await grant(tokenMandate());
    const payment = await paymentFor(offer(ON_BASE));
    expect(await send({ ...payment, accepted: offer().accepts[0] })).toBe('action');
    expect(arrived).toEqual([]);
  });

  test("a scheme that we can't read does not arrive", async () => {
    await grant(tokenMandate());
    const [accepted] = offer({ network: 'solana:mainnet' }).accepts;
    expect(await send({ x402Version: 2, accepted, payload: { transaction: 'AQID' } })).toBe('action');
    expect(arrived).toEqual([]);
  });

  test('a large payment does not hide behind a small one', async () => {
    const usage = await grant(tokenMandate());
    const [small, large] = [await paymentFor(), await paymentFor(offer({ amount: '99999' }))];
    const twins = {
      ...balanceCall(),
      params: { name: 'balance', _meta: { 'x402/payment': small, 'X402/payment': large } },
    };
    const verdicts = [];
    for (const [body, headers] of [
      [withPayment(balanceCall(), small), { 'payment-signature': base64(large) }],
      [balanceCall(), { 'payment-signature': base64(small), 'x-payment': base64(large) }],
      [balanceCall(), { 'payment-signature': [base64(small), base64(large)] }],
      [[withPayment(balanceCall(1), small), withPayment(balanceCall(2), large)], {}],
      [withPayment(rpc('resources/read', { uri: 'file:///report' }), large), {}],
      [twins, {}],
      [rpc('tools/call', { name: 'balance', _meta: { 'x402.payment': base64(large) } }), {}],
    ]) {
      verdicts.push(/DENY (\w+)/.exec(verdictText((await post(url, body, headers)).message))[1]);
    }
    expect(verdicts).toEqual(['amount', 'amount', 'action', 'amount', 'amount', 'action', 'amount']);
    expect([server.requestCount, await usage()]).toEqual([0, { spent: 0, count: 0 }]);
  });

  test('amounts past 2^53 are exact to the last unit', async () => {
    const unit = 10n ** 18n;
    const usage = await grant(
      tokenMandate({ max_amount_minor: `${unit}`, budget_minor: `${2n * unit - 1n}` }),
    );
    const verdicts = [];
    for (const amount of [unit + 1n, unit, unit, unit - 1n, 1n]) {
      verdicts.push(await send(await paymentFor(offer({ amount: `${amount}` }))));
    }
    expect(verdicts).toEqual(['amount', 'ALLOW', 'budget', 'ALLOW', 'budget']);
    expect(await usage()).toEqual({ spent: `${2n * unit - 1n}`, count: 2 });
  });

  describe('a nonce', () => {
    test('is charged once: at the same time, in any place and version, and after a restart', async () => {
      const usage = await grant(tokenMandate({ budget_minor: 10_000 }));
      const payment = await paymentFor();
      const version1 = { x402Version: 1, scheme: 'exact', network: 'base-sepolia', payload: payment.payload };
      const inHeaders = async (headers) =>
        verdictOf((await post(url, withPayment(balanceCall(), payment), headers)).message);
      const verdicts = await Promise.all([
        ...Array.from({ length: 18 }, () => send(payment)),
        inHeaders({ 'payment-signature': base64(payment) }),
        inHeaders({ 'x-payment': base64(version1) }),
      ]);
      expect(tally(verdicts)).toEqual({ ALLOW: 20 });

      await gateway.services[0].restart('SIGKILL');
      await eventually(async () => expect(await send(payment)).toBe('ALLOW'));
      expect(await send(await paymentFor())).toBe('budget');
      expect(await usage()).toEqual({ spent: 10_000, count: 1 });
    });

    test('that was charged for a little is not spent again on more', async () => {
      const usage = await grant(tokenMandate());
      const little = await paymentFor(offer({ amount: '1' }));
      const { nonce } = little.payload.authorization;
      const signTypedData = (data) => wallet.signTypedData({ ...data, message: { ...data.message, nonce } });
      const more = await paymentFor(offer(), { ...wallet, signTypedData });
      more.payload.authorization.nonce = nonce;
      expect(await send(little)).toBe('ALLOW');
      expect(verdictText((await post(url, withPayment(balanceCall(), more))).message)).toMatch(
        /nonce was already used/,
      );
      expect(await usage()).toEqual({ spent: 1, count: 1 });
    });

    test('is in the receipt, and the signature is in no receipt or log', async () => {
      await grant(tokenMandate());
      const { payload } = await paymentFor();
      await send({ x402Version: 2, accepted: offer().accepts[0], payload });
      const written = JSON.stringify([await gateway.receipts(), gateway.services[0].logs]);
      expect(written).toContain(payload.authorization.nonce);
      expect(written).not.toContain(payload.signature.slice(2, 66));
    });
  });

  describe('a mapped call that is first answered with an offer', () => {
    const grantBoth = async () => {
      const usages = [await grant(mandateDocument({ max_count: 1 })), await grant(tokenMandate())];
      return () => Promise.all(usages.map((usage) => usage()));
    };
    const ONCE_EACH = [
      { spent: 100, count: 1 },
      { spent: 10_000, count: 1 },
    ];

    test.each([
      ['a header', () => asking.header(offer())],
      ['the body of a version 1 reply', () => asking.body(offerV1())],
    ])('in %s is charged once', async (_, ask) => {
      const usage = await grantBoth();
      charge(ask);
      expect(await callOverPayingFetch(payCall())).toBe('ALLOW');
      expect([server.paid.length, arrived.length, await usage()]).toEqual([2, 1, ONCE_EACH]);
    });

    test.each(['json', 'events'])('in a result (%s) is charged once', async (format) => {
      const usage = await grantBoth();
      charge(({ id }) => asking[format](offer(), id));
      const { result } = (await post(url, payCall())).message;
      expect(await send(await paymentFor(result.structuredContent), payCall({}, 2))).toBe('ALLOW');
      expect([server.paid.length, arrived.length, await usage()]).toEqual([2, 1, ONCE_EACH]);
    });

    test('stays charged if it carried a payment, since the tool may have run', async () => {
      const usage = await grantBoth();
      server.answer = ({ message }) => asking.json({ ...offer(), error: 'Settlement failed' }, message.id);
      await send(await paymentFor(), payCall());
      expect(await usage()).toEqual(ONCE_EACH);
    });

    describeNeeding('python-x402')('by the official client for MCP', () => {
      test('arrives only within the mandate, and is charged once', async () => {
        const usage = await grantBoth();
        const cases = [...REFUSED.slice(0, 3), ['within the mandate', {}]];
        const terms = new Map(cases);
        charge(({ id, params }) => asking.json(offer(terms.get(params.arguments.memo)), id));
        const script = projectPath('test/support/x402-client.py');
        const { stdout } = await promisify(execFile)('python-x402', [script, url, ...terms.keys()]);
        expect(
          stdout
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line)),
        ).toEqual(
          cases.map(([, , rule]) => ({
            paid: true,
            text: rule ? expect.stringContaining(`DENY ${rule}:`) : 'called pay',
          })),
        );
        expect([arrived.length, await usage()]).toEqual([1, ONCE_EACH]);
      });
    });
  });
});
