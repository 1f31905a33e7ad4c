import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { verifyChain } from '../../src/mandate/ap2/verify.js';
import { parseStoredMandate } from '../../src/mandate/inline/stored-mandate.js';
import {
  AUDIENCE,
  budget,
  closed,
  constraint,
  EXPECTED,
  extend,
  issuer,
  malleate,
  newKey,
  NOW,
  open,
  payees,
  range,
  recurrence,
  reference,
  root,
  withheld,
} from '../support/ap2.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { scratchFolder, sharedPath } from '../support/paths.js';
import { pay, startPaymentGateway, startPaymentServer, tally } from '../support/payment-gateway.js';
import { claimOf, ledgerAt, PAY_MAPPING, requestOf } from '../support/payments.js';
import { describeWithShared } from '../support/requirements.js';

// The service and the commands live at the time for which the chains were signed.
process.env.NODE_OPTIONS = `--import=data:text/javascript,Date.now=()=>${NOW + 60}e3`;

const SDK_AUDIENCE = 'https://acme.example';

describeWithEnvoy('mandates from AP2 chains', () => {
  let server, gateway;
  const trustFile = join(scratchFolder(), 'trust.json');

  beforeAll(async () => {
    server = await startPaymentServer();
    const assets = {
      sdk: { mandates: { tools: { pay: { ...PAY_MAPPING, audience: { value: SDK_AUDIENCE } } } } },
    };
    const routes = [{ prefix: '/sdk', asset: 'sdk' }, { prefix: '/' }];
    gateway = await startPaymentGateway({ upstream: server.origin, config: { assets }, envoy: { routes } });
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));
  beforeEach(async () => {
    server.reset();
    writeFileSync(trustFile, JSON.stringify({ keys: [issuer.jwk] }));
    await gateway.admin('/mandates/revoke', { caller: 'agent' });
  });

  function add(chain, options = {}, ...more) {
    const given = Object.entries({ trust: trustFile, caller: 'agent', ...EXPECTED, ...options });
    const flags = given.flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
    return gateway.cli(['mandate', 'add', '-', '--json', ...flags, ...more], chain);
  }

  const added = async (...args) => JSON.parse((await add(...args)).stdout);
  const active = async () =>
    (await gateway.admin('/mandates')).body.mandates.filter(({ status }) => status !== 'revoked');
  const spend = (amount, more = {}, path = '/mcp') =>
    pay(`${gateway.url}${path}`, { amount, currency: 'USD', ...more });

  async function spendEach(payments, path = undefined) {
    const verdicts = [];
    for (const [amount, more] of payments) verdicts.push(await spend(amount, more, path));
    return verdicts;
  }

  const standingOrder = (...more) => [
    range(5000, { min: 100 }),
    payees('acme', 'birch'),
    budget(80),
    reference,
    ...more,
  ];

  test('one authority is one budget in all its forms, and its constraints are enforced', async () => {
    const whole = root(open(standingOrder(recurrence('ON_DEMAND'))));
    const [jwt, acme, birch, mandate] = whole.split('~');
    const chain = extend(whole, closed(2500));
    const { id } = await added(chain);
    expect(await spend(5000)).toBe('ALLOW');

    const respelled = [
      `\ufeff${chain.replace(/.{76}/g, '$&\r\n')}\r\n`,
      extend(malleate([jwt, mandate, birch, acme, ''].join('~')), closed(700)),
    ];
    for (const form of respelled) expect(await added(form)).toEqual({ id, added: false, revoked: false });
    for (const other of [
      add(extend([jwt, acme, mandate, ''].join('~'), closed(100))),
      add(chain, { caller: 'twin' }),
    ]) {
      expect(await other).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(`${id} exists with other terms`),
      });
    }

    // No call needs the chain or its keys.
    rmSync(trustFile);
    expect(
      await spendEach([
        [5001],
        [99],
        [100, { payee: 'cedar' }],
        [100, { currency: 'EUR' }],
        [3001],
        [3000, { payee: 'birch' }],
        [100],
      ]),
    ).toEqual(['amount', 'amount', 'payee', 'currency', 'budget', 'ALLOW', 'budget']);
    expect(server.paid.map(({ amount }) => amount)).toEqual([5000, 3000]);
    expect(await active()).toMatchObject([{ id, spent_minor: 8000 }]);
  });

  test('a chain without recurrence pays once, however often it is presented', async () => {
    const chain = extend(root(open([range(5000), reference])), closed(2500));
    const { id } = await added(chain);
    expect(await spendEach([[2499], [2500, { payee: 'birch' }]])).toEqual(['amount', 'payee']);
    expect(tally(await Promise.all(Array.from({ length: 10 }, () => spend(2500))))).toEqual({
      ALLOW: 1,
      count: 9,
    });

    await gateway.admin('/mandates/revoke', { id });
    expect(await added(chain)).toEqual({ id, added: false, revoked: true });
    expect([await spend(2500), server.paid.length]).toEqual(['mandate', 1]);
  });

  test("the user's open mandate takes its audience and intents from the operator", async () => {
    const granted = root(open([range(5000)]));
    await add(granted, { nonce: undefined, checkout: undefined }, '--intent', 'refund');
    expect(await active()).toMatchObject([{ audience: AUDIENCE, any_payee: true }]);
    expect(await spend(100)).toBe('intent');
  });

  const paid = (constraints, options = {}) =>
    extend(root(open([range(5000), reference, ...constraints]), options), closed(1));
  const instruments = constraint('allowed_payment_instruments', { allowed: [closed(1).payment_instrument] });
  const NONE = { audience: undefined, nonce: undefined, checkout: undefined };

  test.each([
    ['no value for what it carries', paid([]), NONE, 2, 'give --audience, --nonce, --checkout'],
    ['no audience for an open mandate', root(open([range(9)])), NONE, 2, '--audience is needed'],
    ['no caller', paid([]), { caller: undefined }, 2, '--caller is needed'],
    ['no --trust', paid([]), { trust: undefined }, 2, 'need --trust'],
    ['no option at all', paid([]), { ...NONE, caller: undefined, trust: undefined }, 2, 'keys, in --trust'],
    ['another audience', paid([]), { audience: 'other' }, 1, '"rule":"audience"'],
    ['an untrusted key', paid([], { key: newKey('issuer') }), {}, 1, '"rule":"signature"'],
    ['a withheld constraint', paid([withheld(budget(1))]), {}, 1, '"rule":"withheld"'],
    [
      "a constraint that we can't enforce",
      paid([instruments]),
      {},
      2,
      "can't be enforced: hop 1: payment.allowed_payment",
    ],
  ])('with %s nothing is stored', async (_, chain, options, code, message) => {
    const result = await add(chain, options);
    expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(message)]);
    expect(await active()).toEqual([]);
  });

  test('decoys need the word of the operator', async () => {
    const chain = paid([], { decoys: true });
    expect(await add(chain)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('give --accept-decoys'),
    });
    expect(await added(chain, {}, '--accept-decoys')).toMatchObject({ added: true });
  });

  describeWithShared('mandate/ap2-chains.json')('made with the AP2 SDK', () => {
    test('a monthly chain is added once, and pays once this month', async () => {
      const cases = JSON.parse(readFileSync(sharedPath('mandate/ap2-chains.json'), 'utf8'));
      const { chain, trusted_jwk, context } = cases.find(({ tag }) => tag === 'recurring-first-use');
      writeFileSync(trustFile, JSON.stringify(trusted_jwk));
      const options = { audience: SDK_AUDIENCE, nonce: context.nonce, checkout: context.open_checkout_hash };
      const { id } = await added(chain, options);
      const [first, last] = chain.split('~~');
      expect(await added(`${first}~~${malleate(last)}`, options)).toMatchObject({ id, added: false });

      expect(await spend(2500)).toBe('audience');
      expect(await spendEach([[5001], [2500, { payee: 'birch' }], [2500], [2500]], '/sdk')).toEqual([
        'amount',
        'payee',
        'ALLOW',
        'count',
      ]);
      expect(server.paid).toHaveLength(1);
    });
  });
});

test('a monthly chain pays again a month later, up to its number of payments', async () => {
  const chain = root(open([range(5000), recurrence('MONTHLY', 2), budget(999)], { exp: undefined }));
  const { mandate } = await verifyChain(chain, { trust: [issuer.jwk], now: NOW });
  let now = NOW * 1000;
  const ledger = ledgerAt({ sqlitePath: join(scratchFolder(), 'ledger.db') }, { clock: () => now });
  await ledger.add(
    parseStoredMandate({ ...mandate, caller: 'agent', audience: AUDIENCE, any_intent: true }),
    'test',
  );
  const verdicts = [];
  for (const time of ['01-15T08:00:00', '02-15T07:59:59', '02-15T08:00:00', '06-01T00:00:00']) {
    now = Date.parse(`2027-${time}Z`);
    const [{ refusal }] = await ledger.decide(
      requestOf([claimOf(0, { money: { amount: 100n, currency: 'USD' } })]),
    );
    verdicts.push(refusal?.rule ?? 'ALLOW');
  }
  await ledger.close();
  expect(verdicts).toEqual(['ALLOW', 'count', 'ALLOW', 'count']);
});
