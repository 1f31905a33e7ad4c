import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { sample } from '../support/assets.js';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { callTool, listTools } from '../support/mcp-requests.js';
import { pay, startPaymentGateway, startPaymentServer, tally } from '../support/payment-gateway.js';
import { mandateDocument, PAYMENT_TOOLS, verdictOf } from '../support/payments.js';
import { describePostgres, startPostgres } from '../support/postgres.js';
import { describeNeeding } from '../support/requirements.js';

describeWithEnvoy('the store behind Envoy', () => {
  let server, gateway;
  beforeAll(async () => (server = await startPaymentServer()));
  afterAll(() => server.stop());
  beforeEach(() => server.reset());

  async function expectOtherTrafficToFlow() {
    expect(await listTools(gateway.url)).toEqual(PAYMENT_TOOLS);
    expect(verdictOf((await callTool(gateway.url, 'balance')).message)).toBe('ALLOW');
  }

  async function expectOnlyPaymentsToStop() {
    const before = server.paid.length;
    expect(await Promise.all([1, 2, 3, 4].map(() => pay(gateway.url)))).toEqual(Array(4).fill('store'));
    expect(server.paid).toHaveLength(before);
    await expectOtherTrafficToFlow();
  }

  describeNeeding('prlimit')('in SQLite', () => {
    beforeAll(async () => (gateway = await startPaymentGateway({ upstream: server.origin })));
    afterAll(() => gateway.stop());

    test('denies payments while its files cannot grow, and recovers', async () => {
      const [service] = gateway.services;
      const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${service.pid}`, `--fsize=${bytes}:`]);
      await gateway.admin('/mandates', mandateDocument({ id: 'm' }));
      limitFiles(statSync(join(service.folder, '.driftgate/ledger.db-wal')).size + 200_000);
      await eventually(async () => expect(await pay(gateway.url)).toBe('store'));
      await expectOnlyPaymentsToStop();
      expect(sample(await service.metrics(), 'ledger_failures_total')).toBeGreaterThanOrEqual(5);

      limitFiles('unlimited');
      expect(await pay(gateway.url)).toBe('ALLOW');
      expect(await gateway.standing('m')).toMatchObject({ count: server.paid.length });
      expect(await gateway.verify()).toMatchObject({ ok: true });
    });

    test('keeps a used budget across kill -9', async () => {
      await gateway.admin('/mandates', mandateDocument({ payee_id: 'once', budget_minor: 100 }));
      let killed;
      server.answer = () => (killed = gateway.services[0].kill('SIGKILL')).then(() => undefined);
      await pay(gateway.url, { payee: 'once' }).catch(() => undefined);
      await killed;
      await gateway.services[0].start();
      await eventually(async () => expect(await pay(gateway.url, { payee: 'once' })).toBe('budget'));
      expect(server.paid).toHaveLength(1);
    });
  });

  describePostgres('in PostgreSQL, with two replicas', () => {
    let postgres, postgresUrl;
    beforeAll(async () => {
      postgres = await startPostgres();
      postgresUrl = await postgres.newDatabase();
      gateway = await startPaymentGateway({ upstream: server.origin, postgresUrl, replicas: 2 });
      await gateway.admin('/mandates', mandateDocument());
    });
    afterAll(() => Promise.all([gateway.stop(), postgres.stop()]));

    test('has one budget, and a revocation holds on both', async () => {
      const payMany = async (length) =>
        tally(await Promise.all(Array.from({ length }, () => pay(gateway.url, { payee: 'shared' }))));
      await gateway.admin('/mandates', mandateDocument({ id: 'm', payee_id: 'shared', budget_minor: 1000 }));
      expect([await payMany(100), server.paid.length]).toEqual([{ ALLOW: 10, budget: 90 }, 10]);
      await gateway.admin('/mandates/revoke', { id: 'm' });
      expect(await payMany(20)).toEqual({ payee: 20 });
      for (const service of gateway.services) expect(await service.metrics()).toContain('rule="payee"');
    });

    test('can be verified by a role that may only read', async () => {
      await postgres.query('create role auditor login in role pg_read_all_data');
      const env = { LEDGER_URL: postgresUrl.replace('//driftgate@', '//auditor@') };
      const result = await driftgate(['audit', 'verify'], { cwd: gateway.services[0].folder, env });
      expect(result).toMatchObject({ code: 0, stderr: '' });
    });

    test('holds up only payments while it is locked', async () => {
      const holder = new pg.Client(postgresUrl);
      await holder.connect();
      await holder.query('begin; lock table ledger_head');
      const payment = pay(gateway.url);
      await expectOtherTrafficToFlow();
      expect(server.paid).toEqual([]);
      await holder.end();
      expect(await payment).toBe('ALLOW');
    });

    test('denies payments while it is down, also from the start, and recovers', async () => {
      await postgres.stop();
      await expectOnlyPaymentsToStop();
      await gateway.services[1].restart('SIGKILL');
      await eventually(expectOnlyPaymentsToStop);
      expect((await gateway.admin('/mandates')).status).toBe(503);

      await postgres.start();
      expect(await Promise.all([1, 2, 3, 4].map(() => pay(gateway.url)))).toEqual(Array(4).fill('ALLOW'));
      expect(await gateway.verify()).toMatchObject({ ok: true });
    });
  });
});
