import { join } from 'node:path';
import { mandatePolicyOf, mandatesSchema } from '../../../src/config/mandates.js';
import { PinSet } from '../../../src/drift/pin-set.js';
import { callerOf } from '../../../src/filter/payments/caller.js';
import { mappingProblems, shutOut } from '../../../src/filter/payments/coverage.js';
import { paymentGates } from '../../../src/filter/payments/gate.js';
import { IN_FLIGHT_MS, REMEMBERED_IDS, RequestIds } from '../../../src/filter/payments/request-ids.js';
import { parseStoredMandate } from '../../../src/mandate/inline/stored-mandate.js';
import { outline } from '../../../src/mcp/json-scanner.js';
import { readRequest } from '../../../src/mcp/request.js';
import { Quarantine } from '../../../src/pins/quarantine.js';
import { rpc } from '../../support/mcp-requests.js';
import { scratchFolder } from '../../support/paths.js';
import {
  ledgerAt,
  mandateDocument,
  mandatesConfig,
  PAY_TOOL,
  payCall,
  PAYMENT_TOOLS,
  receiptsOf,
} from '../../support/payments.js';

const policyOf = (keys = {}) => mandatePolicyOf(mandatesSchema.parse(mandatesConfig(keys)));
const call = (name, id = 1) => rpc('tools/call', { name }, id);

let ledger, asset, gates, failures;
function useLedger(chosen, services = {}) {
  const observer = { decided: () => undefined, storeFailed: (caught) => failures.push(caught) };
  gates = paymentGates({ ledger: chosen, clock: Date.now, observer, ...services });
}

beforeEach(async () => {
  ledger = ledgerAt({ sqlitePath: join(scratchFolder(), 'ledger.db') });
  await ledger.add(parseStoredMandate(mandateDocument({ budget_minor: 1000 })), 'test');
  const policy = { mode: 'warn', mandates: policyOf() };
  asset = {
    id: 'shop',
    policy,
    pins: new PinSet({ tools: PAYMENT_TOOLS }),
    quarantine: new Quarantine(Date.now),
  };
  failures = [];
  useLedger(ledger);
});
afterEach(() => ledger.close());

function authorize(body, headers = {}) {
  const bytes = Buffer.from(JSON.stringify(body));
  const { calls } = readRequest(
    bytes,
    outline(bytes, 128, () => true),
  );
  return gates(asset).authorize({ calls, headers: new Map(Object.entries(headers)), identity: {} });
}
const rulesOf = async (body) => (await authorize(body)).denials?.map(({ rule }) => rule) ?? 'ALLOW';

/** After all that was queued before. */
async function settled() {
  await new Promise(setImmediate);
  await ledger.decide({ asset: 'shop', caller: 'agent', book: 'real', claims: [] });
  const [{ spent_minor: spent }] = await ledger.list();
  return { spent, receipts: await receiptsOf(ledger) };
}

test('a receipt holds the action, its constants and the recorded arguments, and no others', async () => {
  await authorize(payCall({ memo: 'rent', card: '4242' }));
  expect((await settled()).receipts[1]).toEqual({
    ...{ v: 1, seq: 2, type: 'decision', verdict: 'ALLOW', rule: '-' },
    ...{ asset: 'shop', caller: 'agent', tool: 'pay', request_id: '1' },
    ...Object.fromEntries(['mandate', 'time', 'prev', 'hash'].map((key) => [key, expect.any(String)])),
    action: {
      ...{ amount_minor: 100, currency: 'EUR', payee_id: 'acme' },
      ...{ audience: 'https://pay.example', intent: 'pay_invoice', at: expect.any(Number) },
    },
    constants: ['audience', 'intent'],
    record: { '/memo': 'rent' },
  });
});

describe('default deny', () => {
  test('passes only tools that are mapped, read-only in every variant, or exempt', async () => {
    expect(await rulesOf(call('balance'))).toBe('ALLOW');
    for (const name of ['wire', 'Pay', '__proto__']) expect(await rulesOf(call(name))).toEqual(['action']);
    expect(shutOut(asset.policy.mandates, asset.pins.tools)).toEqual(['pay /quantity', 'wire']);
    asset.policy = { ...asset.policy, mandates: policyOf({ exempt: ['wire', 'pay'] }) };
    asset.pins = new PinSet({ tools: [...PAYMENT_TOOLS, { name: 'balance' }] });
    expect(await rulesOf([call('wire'), call('balance'), payCall({ amount: 5001 })])).toEqual([
      'batch',
      'action',
      'amount',
    ]);
  });

  test.each([
    ['an unlisted argument', payCall({ quantity: 9 })],
    ['keys that differ in case', payCall({ memo: { a: 1, A: 2 } })],
    ['arguments in a string', rpc('tools/call', { name: 'pay', arguments: '{}' })],
    ['an unknown parameter', rpc('tools/call', { ...payCall().params, args: { amount: 9 } })],
  ])('refuses %s', async (_what, body) => {
    expect(await rulesOf(body)).toEqual(['action']);
  });

  test('bounds the payments of one batch', async () => {
    const batch = (length) => Array.from({ length }, (_, id) => payCall({ amount: 1 }, id));
    expect(await rulesOf(batch(100))).toBe('ALLOW');
    expect(new Set(await rulesOf(batch(101)))).toEqual(new Set(['action']));
  });
});

describe('a mapping is used only while it fits', () => {
  test('the pins', async () => {
    expect(await rulesOf(payCall())).toBe('ALLOW');
    const renamed = JSON.parse(JSON.stringify(PAY_TOOL).replace('"amount"', '"cents"'));
    for (const tools of [[renamed], [PAY_TOOL, renamed], []]) {
      asset.pins = new PinSet({ tools });
      expect(await rulesOf(payCall())).toEqual(['action']);
      expect(mappingProblems(asset.policy.mandates, asset.pins.tools)).toHaveLength(1);
    }
    asset.pins = undefined;
    expect(await rulesOf([payCall(), call('balance')])).toEqual(['action', 'action']);
  });

  test.each([
    ['observe', 'input_schema_changed', ['action']],
    ['warn', 'input_schema_changed', ['action']],
    ['warn', 'description_changed', 'ALLOW'],
    ['enforce', 'annotation_changed', ['action']],
  ])('the live tool: %s, %s', async (mode, change, expected) => {
    asset.policy.mode = mode;
    asset.quarantine.sawDrift('tool', 'pay', { digest: 'd', contract: 'c', changes: [change] });
    expect(await rulesOf(payCall())).toEqual(expected);
  });
});

describe('a reservation', () => {
  const INPUT = { result: { resultType: 'input_required' } };
  const OFFER = { result: { isError: true, structuredContent: { x402Version: 2, accepts: [] } } };
  const session = { 'mcp-session-id': 's' };

  test.each([
    ['result', { result: {} }, 100],
    ['tool_error', { result: { isError: true } }, 100],
    ['rpc_error', { error: { code: -32602 } }, 100],
    ['input_required', INPUT, 0],
    ['input_required', { error: { code: -32042 } }, 0],
    ['payment_required', OFFER, 0],
  ])('after %s %j leaves %d spent', async (outcome, message, spent) => {
    const { watcher } = await authorize(payCall(), session);
    await watcher.replyHeaders(200, new Map());
    await watcher.reply('2', () => INPUT);
    await watcher.reply('1', () => message);
    watcher.end(true);
    const after = await settled();
    expect(after.spent).toBe(spent);
    expect(after.receipts.filter(({ type }) => type === 'outcome')).toMatchObject([
      { of: 2, outcome, status: 200 },
    ]);
  });

  test.each([
    ['not_forwarded', undefined, 0],
    ['unknown', undefined, 100],
    ['http_error', 503, 100],
    ['http_error', 402, 100],
  ])('without a reply, %s %s leaves %d spent', async (outcome, status, spent) => {
    const { watcher } = await authorize(payCall());
    if (status) await watcher.replyHeaders(status, new Map());
    watcher.end(outcome !== 'not_forwarded');
    const after = await settled();
    expect([after.spent, after.receipts[2].outcome]).toEqual([spent, outcome]);
  });

  test.each([
    [402, OFFER.result.structuredContent, 0],
    [402, { error: 'card_declined' }, 100],
    [500, OFFER.result.structuredContent, 100],
  ])('after a %d with the body %j leaves %d spent', async (status, body, spent) => {
    const { watcher } = await authorize(payCall());
    await watcher.replyHeaders(status, new Map());
    await watcher.unaddressed(() => body);
    expect((await settled()).spent).toBe(spent);
  });

  test('is kept when the reply may be that of another call in the batch', async () => {
    const { watcher } = await authorize([payCall(), call('balance')]);
    await watcher.reply('1', () => INPUT);
    expect((await settled()).spent).toBe(100);
  });

  test.each(['before', 'after'])('is kept when its session used the same id %s it', async (when) => {
    if (when === 'before') await authorize(call('balance', '1'), session);
    const { watcher } = await authorize(payCall(), session);
    if (when === 'after') await authorize(call('balance', 1.5), session);
    await watcher.reply('1', () => OFFER);
    expect((await settled()).spent).toBe(100);
  });

  test.each([
    [session, 100],
    [{}, 0],
  ])('beside replicas, which may have seen the same id, %j leaves %d spent', async (headers, spent) => {
    useLedger(ledger, { hasReplicas: true });
    const { watcher } = await authorize(payCall(), headers);
    await watcher.reply('1', () => INPUT);
    expect((await settled()).spent).toBe(spent);
  });

  test('is kept while a flood may have pushed out an earlier use of its id', () => {
    let now = 0;
    const ids = new RequestIds(() => now, false);
    const note = (...used) =>
      ids.note({ headers: new Map(Object.entries(session)), calls: used.map((id) => ({ id: String(id) })) });
    for (let id = 0; id <= REMEMBERED_IDS; id++) note(id);
    expect(note(0)()).toBe(false);
    now += IN_FLIGHT_MS + 1;
    expect(note(-1)()).toBe(true);
  });
});

test('shadow mode refuses nothing and charges nothing, but records', async () => {
  asset.policy = { mandates: policyOf({ mode: 'shadow' }) };
  for (const body of [payCall({ amount: 900 }), payCall({ amount: 900 }), call('wire')]) {
    expect(await rulesOf(body)).toBe('ALLOW');
  }
  const { spent, receipts } = await settled();
  expect(spent).toBe(0);
  expect(receipts.filter(({ shadow }) => shadow).map(({ rule }) => rule)).toEqual(['-', 'budget', 'action']);
});

test('a store that hangs holds up only real payments, and one that fails denies them', async () => {
  useLedger({ decide: () => new Promise(() => undefined) });
  expect([await rulesOf(call('balance')), await rulesOf(call('wire'))]).toEqual(['ALLOW', ['action']]);
  useLedger({ decide: () => Promise.reject(new Error('disk full')) });
  expect([await rulesOf(payCall()), failures.length]).toEqual([['store'], 1]);
});

test.each([
  [{ jwtClaim: 'sub' }, { jwtPayloads: { a: { sub: 'x' }, b: { sub: 'x' }, header: { alg: 'ES256' } } }, 'x'],
  [{ jwtClaim: 'sub' }, { jwtPayloads: { a: { sub: 'x' }, b: { sub: 'y' } } }, undefined],
  [{ jwtClaim: 'sub' }, { jwtPayloads: { a: { sub: ['x'] } } }, undefined],
  [{ jwtClaim: 'sub' }, { peer: 'x' }, undefined],
  [{ peerIdentity: true }, { peer: 'spiffe://x' }, 'spiffe://x'],
  [{ peerIdentity: true }, { peer: '', jwtPayloads: { a: { sub: 'x' } } }, undefined],
])('the caller by %j of %j is %s', (source, identity, caller) => {
  expect(callerOf(source, identity)).toBe(caller);
});
