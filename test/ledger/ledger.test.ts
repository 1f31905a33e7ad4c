import * as fc from 'fast-check';
import { parseStoredMandate } from '../../src/mandate/inline/stored-mandate.js';
import { claimOf, ledgerAt, mandateDocument, receiptsOf, requestOf } from '../support/payments.js';
import { describeEachStore } from '../support/postgres.js';
import { propertyTimeoutMs, runs } from '../support/properties.js';

const START = Date.UTC(2030, 0, 31);
const DAY = 86_400_000;

describeEachStore('the ledger', (newLocation) => {
  let now, ledger, replica, caller;
  let callers = 0;

  beforeAll(async () => {
    const location = await newLocation();
    [ledger, replica] = [1, 2].map(() => ledgerAt(location, { clock: () => now }));
  });
  afterAll(() => Promise.all([ledger.close(), replica.close()]));
  function startAfresh() {
    now = START;
    caller = `agent-${++callers}`;
  }
  beforeEach(startAfresh);

  const add = (fields = {}) => ledger.add(parseStoredMandate(mandateDocument({ caller, ...fields })), 'test');
  const decide = (claims, via = ledger, fields = {}) => via.decide(requestOf(claims, { caller, ...fields }));
  const rulesOf = (decisions) => decisions.map(({ refusal }) => refusal?.rule ?? 'ALLOW');
  const pay = async (amount, fields = {}, via = ledger) =>
    rulesOf(await decide([claimOf(amount, fields)], via))[0];
  const spent = async () => (await ledger.list(caller)).map(({ spent_minor }) => spent_minor);

  test('tries its rules in order', async () => {
    const unreadable = { about: {}, refusal: { rule: 'action', message: 'unreadable' } };
    expect(rulesOf(await decide([unreadable]))).toEqual(['mandate']);
    await add({ budget_minor: 150, max_count: 1, min_amount_minor: 10, valid_until: START / 1000 });
    expect(rulesOf(await decide([unreadable]))).toEqual(['action']);
    expect(await pay(5001, { payee_id: 'mallory' })).toBe('amount');
    expect(await pay(9)).toBe('amount');
    expect(await pay(100, { payee_id: 'mallory', audience: 'other' })).toBe('payee');
    expect(await pay(100, { audience: 'other' })).toBe('audience');
    expect(await pay(100, { money: { amount: 100n, currency: 'USD' } })).toBe('currency');
    expect(await pay(100, { until: START / 1000 + 1, intent: 'other' })).toBe('window');
    expect(await pay(200, { intent: 'other' })).toBe('intent');
    expect([await pay(100), await pay(100), await pay(50)]).toEqual(['ALLOW', 'budget', 'count']);
    now += 1000;
    expect(await pay(50)).toBe('window');
  });

  test('two replicas never overspend', async () => {
    await add({ budget_minor: 10_000 });
    const rules = await Promise.all(
      Array.from({ length: 1200 }, (_, n) => pay(100, {}, n % 2 ? ledger : replica)),
    );
    expect(rules.filter((rule) => rule === 'ALLOW')).toHaveLength(100);
    expect(await ledger.list(caller)).toMatchObject([
      { spent_minor: 10_000, remaining_minor: 0, count: 100 },
    ]);
  });

  test('adding again refills nothing and undoes no revocation, which holds on every replica', async () => {
    const { id } = await add({ budget_minor: 200 });
    expect(await pay(100, {}, replica)).toBe('ALLOW');
    expect(await add({ budget_minor: 200 })).toEqual({ id, added: false, revoked: false });
    await expect(add({ id, budget_minor: 900 })).rejects.toMatchObject({ code: 'conflict' });
    expect(await spent()).toEqual([100]);
    expect(await ledger.revoke({ id }, 'test')).toEqual([id]);
    expect(await add({ budget_minor: 200 })).toEqual({ id, added: false, revoked: true });
    expect(await pay(100, {}, replica)).toBe('mandate');
    expect(await ledger.revoke({ caller }, 'test')).toEqual([]);
    expect(await ledger.revoke({ id: 'no\0such' }, 'test')).toBeUndefined();
  });

  test('charges the mandate that expires first, and refuses by the one that got furthest', async () => {
    await add({ id: `${caller}-late`, budget_minor: 100 });
    await add({ id: `${caller}-soon`, budget_minor: 100, valid_until: 3_000_000_000 });
    await add({ id: `${caller}-wrong`, payee_id: 'other', valid_until: 2_000_000_000 });
    await pay(100);
    expect(await spent()).toEqual([0, 100, 0]);
    expect([await pay(100), await pay(100)]).toEqual(['ALLOW', 'budget']);
    expect(await ledger.revoke({ caller }, 'test')).toHaveLength(3);
  });

  test.each([
    ['currency', { currency: 'USD' }],
    ['payee', { payee_id: 'other' }],
    ['audience', { audience: 'https://other.example' }],
    ['window', { valid_until: 1 }],
    ['intent', { allowed_intents: ['refund'] }],
  ])('refuses an excess by its own mandate, not by a roomier one with another %s', async (_, fields) => {
    await add({ id: `${caller}-a`, max_amount_minor: 9000, ...fields });
    await add({ id: `${caller}-b` });
    const [{ refusal }] = await decide([claimOf(7000)]);
    expect(refusal).toEqual({ rule: 'amount', message: 'amount 7000 is outside the limit of 5000' });
  });

  test('refuses by a mandate in the currency of the payment, if there is one', async () => {
    await add({ currency: 'USD' });
    await add({ payee_id: 'other' });
    expect(await pay(100)).toBe('payee');
  });

  test('looks past expired and used-up mandates, and explains a refusal by one that just expired', async () => {
    for (let n = 1; n <= 20; n++) await add({ payee_id: n < 20 ? 'other' : 'acme', valid_until: n });
    expect(await pay(100)).toBe('window');
    for (let n = 0; n < 6; n++) await add({ max_count: 1, valid_until: 3_000_000_000 + n });
    const rules = await Promise.all(Array.from({ length: 7 }, () => pay(100)));
    expect(rules).toEqual([...Array(6).fill('ALLOW'), 'count']);
  });

  test('finds each payee of a long list, and no other', async () => {
    const payees = Array.from({ length: 40 }, (_, n) => `${'aZé😀\uffff'[n % 6]}${n}`);
    await add({ payee_id: payees });
    const rules = await Promise.all([...payees, 'a', 'zz'].map((payee_id) => pay(1, { payee_id })));
    expect(rules).toEqual([...payees.map(() => 'ALLOW'), 'payee', 'payee']);
  });

  test('a request is charged whole or not at all', async () => {
    await add({ budget_minor: 250 });
    expect(rulesOf(await decide([claimOf(), claimOf(), claimOf()]))).toEqual(['batch', 'batch', 'budget']);
    expect(await spent()).toEqual([0]);
    expect(rulesOf(await decide([claimOf(), claimOf()]))).toEqual(['ALLOW', 'ALLOW']);
  });

  test('a call without an amount is only counted', async () => {
    await add({ budget_minor: 0, min_amount_minor: 5, max_count: 1 });
    expect([await pay(0, { money: undefined }), await pay(0, { money: undefined })]).toEqual([
      'ALLOW',
      'count',
    ]);
  });

  test('amounts past 64 bits stay exact', async () => {
    const big = 10n ** 30n;
    await add({ max_amount_minor: String(big), budget_minor: String(big + 1n) });
    expect([await pay(big), await pay(2), await pay(1)]).toEqual(['ALLOW', 'budget', 'ALLOW']);
    expect(await spent()).toEqual([String(big + 1n)]);
  });

  test('a rehearsal has a budget of its own', async () => {
    await add({ budget_minor: 100 });
    const rehearse = async () => rulesOf(await decide([claimOf()], ledger, { book: 'shadow' }))[0];
    expect([await rehearse(), await rehearse(), await pay(100)]).toEqual(['ALLOW', 'budget', 'ALLOW']);
  });

  test('a release returns a reservation once, with a receipt', async () => {
    const { id } = await add({ budget_minor: 100 });
    const [{ seq }] = await decide([claimOf()]);
    expect(await replica.release(seq, 'test')).toMatchObject({ of: seq, mandate: id, amount_minor: 100 });
    expect((await receiptsOf(ledger)).at(-1)).toMatchObject({ type: 'release', of: seq, reason: 'test' });
    await ledger.conclude({ of: seq, outcome: 'input_required', release: true });
    expect(await ledger.release(seq, 'test')).toBeUndefined();
    expect([await pay(100), await pay(100)]).toEqual(['ALLOW', 'budget']);
  });

  test('a call is resumed only under a key that an outcome left', async () => {
    await add({});
    const resume = async () => rulesOf(await decide([{ ...claimOf(), continuation: caller }]));
    expect(await resume()).toEqual(['action']);
    const [{ seq: of }] = await decide([claimOf()]);
    const outcome = { of, outcome: 'input_required', release: true, continuation: caller };
    await Promise.all([ledger.conclude(outcome), ledger.conclude(outcome)]);
    expect([await resume(), await spent()]).toEqual([['ALLOW'], [100]]);
  });

  test('a frequency counts from the last charge that is held', async () => {
    await add({ frequency: 'monthly' });
    const [[{ seq }], second] = await Promise.all([decide([claimOf()]), pay(100)]);
    expect(second).toBe('count');
    await ledger.release(seq, 'test');
    expect(await pay(100)).toBe('ALLOW');
    now += 28 * DAY - 1;
    expect(await pay(100)).toBe('count');
    now += 1;
    expect(await pay(100)).toBe('ALLOW');
  });

  test('a once-only key is charged once, for one payment of one caller', async () => {
    const { id } = await add({ budget_minor: 100 });
    const once = { key: caller, digest: 'a' };
    const twice = await decide([claimOf(100, { once }), claimOf(100, { once })]);
    expect([...rulesOf(twice), await pay(100, { once }, replica)]).toEqual(['ALLOW', 'ALLOW', 'ALLOW']);
    expect(await spent()).toEqual([100]);
    expect(await pay(100, { once: { ...once, digest: 'b' } })).toBe('action');
    await ledger.revoke({ id }, 'test');
    await add({ budget_minor: 900 });
    expect(await pay(100, { once })).toBe('mandate');
    startAfresh();
    await add();
    expect(await pay(100, { once })).toBe('action');
  });

  test('any text is a name, and stops no one else', async () => {
    caller = "\0\ud800'; drop table ledger_head; --";
    await add({ payee_id: caller });
    expect(await pay(1, { payee_id: caller })).toBe('ALLOW');
    expect((await receiptsOf(ledger)).at(-1)).toMatchObject({ caller, action: { payee_id: caller } });
    caller = caller.replace('\ud800', '\ud801');
    expect(await pay(1)).toBe('mandate');
  });

  test('a replica whose clock is behind loses no charge from a rolling budget', async () => {
    await add({ budget_minor: 200, period_sec: 1 });
    expect([await pay(200), (now += 5000) && (await pay(100))]).toEqual(['ALLOW', 'ALLOW']);
    now -= 4000;
    expect([await pay(100), await pay(1)]).toEqual(['ALLOW', 'budget']);
    now += 6000;
    expect(await pay(200)).toBe('ALLOW');
  });

  test(
    'rolling limits agree with a plain list of charges',
    async () => {
      const step = fc.record({
        wait: fc.constantFrom(0, 1, 999, 1000, 2999, 3000),
        amounts: fc.array(fc.integer({ min: 1, max: 60 }), { maxLength: 3 }),
        release: fc.option(fc.nat()),
      });
      async function agrees(steps) {
        startAfresh();
        await add({ budget_minor: 100, max_count: 4, period_sec: 3 });
        const held = [];
        const recent = () => held.filter(({ at }) => now < at + 3000);
        const total = () => recent().reduce((sum, { amount }) => sum + amount, 0);
        for (const [index, { wait, amounts, release }] of steps.entries()) {
          now += wait;
          const via = index % 2 ? ledger : replica;
          const gone = release === null ? [] : held.splice(release % (held.length || 1), 1);
          const releases = gone.map(({ seq }) => via.conclude({ of: seq, outcome: 'test', release: true }));
          const decisions = await Promise.all(amounts.map((amount) => decide([claimOf(amount)], via)));
          await Promise.all(releases);
          for (const [n, amount] of amounts.entries()) {
            const rule = total() + amount > 100 ? 'budget' : recent().length >= 4 ? 'count' : 'ALLOW';
            expect(rulesOf(decisions[n])).toEqual([rule]);
            if (rule === 'ALLOW') held.push({ at: now, amount, seq: decisions[n][0].seq });
          }
        }
        expect(await spent()).toEqual([total()]);
      }
      await fc.assert(fc.property(fc.array(step, { minLength: 6, maxLength: 14 }), agrees), runs(15));
    },
    propertyTimeoutMs,
  );
});
