import { loadConfig } from '../../src/config/load.js';
import { exportLines } from '../../src/ledger/export.js';
import { locationOf, signerOf } from '../../src/ledger/settings.js';
import { verifyLines } from '../../src/ledger/verify.js';
import { startPaymentGateway } from '../../test/support/payment-gateway.js';
import { claimOf, ledgerAt, mandateDocument, payCall, requestOf } from '../../test/support/payments.js';
import { postgresPrograms, startPostgres } from '../../test/support/postgres.js';
import { startServer } from '../filter/contenders.js';
import { clientFor } from '../filter/load.js';
import { figure } from '../table.js';
import { percentile } from '../statistics.js';

const CALLERS = 64;
const UNMAPPED_PER_SECOND = 200;
const RESULT = { content: [{ type: 'text', text: 'done' }] };
const WORK = { name: 'call', format: 'json', result: RESULT };
const PAYMENT = { ...WORK, request: { method: 'tools/call', params: payCall().params } };
const UNMAPPED = { ...WORK, request: { method: 'tools/call', params: { name: 'balance' } } };
// Every limit is checked, and none is reached.
const MANDATE = mandateDocument({ budget_minor: 1e14, max_count: 1e12, period_sec: 86_400 });

async function allow(ledger, count) {
  const decisions = await ledger.decide(requestOf(Array.from({ length: count }, () => claimOf())));
  if (decisions.some(({ refusal }) => refusal)) throw new Error('a payment was denied');
}

/** A gateway whose store holds that many ALLOW receipts, and a second way into that store. */
async function startContender(upstream, postgres, receipts) {
  const postgresUrl = await postgres?.newDatabase();
  const gateway = await startPaymentGateway({ upstream, postgresUrl });
  await gateway.admin('/mandates', MANDATE);
  const config = await loadConfig({ file: gateway.services[0].configPath });
  const location = postgresUrl ? { postgresUrl } : await locationOf(config, {});
  const signer = await signerOf(config);
  const ledger = ledgerAt(location, { signer });
  for (let stored = 0; stored < receipts; stored += 2000) await allow(ledger, 2000);
  return {
    name: `${postgres ? 'PostgreSQL' : 'SQLite'}, ${receipts ? `${figure(receipts)} receipts` : 'new'}`,
    url: `${gateway.url}/mcp`,
    ledger,
    key: signer.publicKey,
    stop: () => Promise.all([gateway.stop(), ledger.close()]),
  };
}

const latencies = (values) => ({ 'p50 ms': percentile(values, 0.5), 'p99 ms': percentile(values, 0.99) });

/** Each caller asks again as soon as it is answered. */
async function flatOut(callers, ms, ask) {
  const start = performance.now();
  const times = [];
  async function loop() {
    for (let asked = start; asked - start < ms; asked = performance.now()) {
      await ask();
      times.push(performance.now() - asked);
    }
  }
  await Promise.all(Array.from({ length: callers }, loop));
  return { 'per s': (1000 * times.length) / (performance.now() - start), ...latencies(times) };
}

async function withClient({ url }, work, connections, use) {
  const client = clientFor(url, work, RESULT, connections);
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

const calls = (work, callers) => (contender, ms) =>
  withClient(contender, work, callers, (client) => flatOut(callers, ms, client.send));

const unmapped = (contender, ms) =>
  withClient(contender, UNMAPPED, 16, async (client) =>
    latencies(await client.atRate(UNMAPPED_PER_SECOND, ms)),
  );

async function unmappedWhileLocked(contender, ms) {
  const store = await contender.ledger.store();
  let waiting;
  const measured = await store.write(() => {
    waiting = calls(PAYMENT, CALLERS)(contender, 1);
    return unmapped(contender, ms);
  });
  await waiting;
  return measured;
}

const WORKS = {
  'durable decisions, 1 caller': ({ ledger }, ms) => flatOut(1, ms, () => allow(ledger, 1)),
  [`durable decisions, ${CALLERS} callers`]: ({ ledger }, ms) => flatOut(CALLERS, ms, () => allow(ledger, 1)),
  'payments through Envoy, 1 caller': calls(PAYMENT, 1),
  [`payments through Envoy, ${CALLERS} callers`]: calls(PAYMENT, CALLERS),
  [`unmapped calls through Envoy, ${CALLERS} callers`]: calls(UNMAPPED, CALLERS),
  'unmapped calls, store idle': unmapped,
  'unmapped calls, store locked and payments waiting': unmappedWhileLocked,
};

async function verification({ name, ledger, key }) {
  const start = performance.now();
  const { ok, receipts } = await verifyLines(exportLines(await ledger.store()), {
    keys: new Set([key]),
    logged: [],
  });
  if (!ok) throw new Error(`${name}: the chain is broken`);
  const samples = { 'per s': [(1000 * receipts) / (performance.now() - start)] };
  return { work: 'receipts verified', contender: name, samples };
}

/** Decisions that are on disk, with a new store and a full one, and what they cost other traffic. */
export async function run({ quick }) {
  const { rounds, ms, receipts } = quick
    ? { rounds: 1, ms: 1000, receipts: 20_000 }
    : { rounds: 3, ms: 2000, receipts: 1e6 };
  const server = await startServer(0);
  await server.teach(WORK);
  const postgres = postgresPrograms() && (await startPostgres());
  if (!postgres) console.error('SKIPPED: PostgreSQL is missing');
  const contenders = [];
  try {
    for (const database of postgres ? [undefined, postgres] : [undefined]) {
      for (const stored of [0, receipts])
        contenders.push(await startContender(server.origin, database, stored));
    }
    for (const contender of contenders) await calls(PAYMENT, CALLERS)(contender, ms);

    const rows = [];
    for (const [work, measure] of Object.entries(WORKS)) {
      const ofWork = contenders.map(({ name }) => ({ work, contender: name, samples: {} }));
      for (let round = 0; round < rounds; round++) {
        for (const [index, contender] of contenders.entries()) {
          for (const [unit, value] of Object.entries(await measure(contender, ms))) {
            (ofWork[index].samples[unit] ??= []).push(value);
          }
        }
      }
      rows.push(...ofWork);
    }
    for (const contender of contenders) rows.push(await verification(contender));
    return rows;
  } finally {
    await Promise.all([...contenders, server].map((each) => each.stop()));
    await postgres?.stop();
  }
}
