import { setTimeout as sleep } from 'node:timers/promises';
import { sample } from '../support/assets.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { pay, startPaymentGateway, startPaymentServer, tally } from '../support/payment-gateway.js';
import { mandateDocument } from '../support/payments.js';
import { describeEachStore } from '../support/postgres.js';

const ROUNDS = 50;
const CLIENTS = 16;
const TIMEOUT_MS = 900_000;

describeWithEnvoy('through Envoy', () => {
  describeEachStore('a budget', (newLocation) => {
    let server, gateway;
    beforeEach(async () => {
      const { postgresUrl } = await newLocation();
      server = await startPaymentServer();
      gateway = await startPaymentGateway({
        upstream: server.origin,
        postgresUrl,
        replicas: postgresUrl ? 2 : 1,
      });
    });
    afterEach(() => Promise.all([gateway.stop(), server.stop()]));

    test(
      'that fits 100 lets exactly 100 of 2,000 concurrent payments arrive',
      async () => {
        await gateway.admin('/mandates', mandateDocument({ id: 'm', budget_minor: 10_000 }));
        const verdicts = await Promise.all(Array.from({ length: 2000 }, () => pay(gateway.url)));
        expect(tally(verdicts)).toEqual({ ALLOW: 100, budget: 1900 });
        expect(server.paid).toHaveLength(100);
        expect(await gateway.standing('m')).toMatchObject({ spent_minor: 10_000, remaining_minor: 0 });
        expect(await gateway.verify()).toMatchObject({ ok: true });
        const denied = 'mandate_decisions_total{asset="default",mode="enforce",verdict="DENY",rule="budget"}';
        for (const service of gateway.services)
          expect(sample(await service.metrics(), denied)).toBeGreaterThan(0);
      },
      TIMEOUT_MS,
    );

    // Each round has a mandate of its own, and the kill comes before, at or after the end of its budget.
    test(
      `holds over ${ROUNDS} rounds of kill -9 under load`,
      async () => {
        const fits = 40;
        let serial = 0;
        let cutOff = 0;
        for (let round = 0; round < ROUNDS; round++) {
          const payee = `payee-${round}`;
          const arrived = () => server.paid.filter((payment) => payment.payee === payee).length;
          await gateway.admin('/mandates', mandateDocument({ payee_id: payee, budget_minor: 100 * fits }));
          const payOnce = () => pay(gateway.url, { payee, memo: String(serial++) }).catch(() => 'cut');

          const victim = gateway.services[round % gateway.services.length];
          let killed;
          let isDead = false;
          server.answer = () => {
            if (arrived() <= (round * 7) % fits) return;
            killed ??= sleep(round % 5)
              .then(() => victim.kill('SIGKILL'))
              .then(() => (isDead = true));
          };
          async function load(isDone) {
            const client = async () => {
              for (let verdict; !isDone(verdict);) {
                verdict = await payOnce();
                if (verdict === 'ALLOW' || verdict === 'budget') continue;
                cutOff++;
                await sleep(20);
              }
            };
            await Promise.all(Array.from({ length: CLIENTS }, client));
          }
          await load(() => isDead);
          await victim.start();
          await load((verdict) => verdict === 'budget');
          expect(arrived()).toBeLessThanOrEqual(fits);
        }

        const allowed = (await gateway.receipts()).filter(({ verdict }) => verdict === 'ALLOW');
        const memos = new Set(allowed.map(({ record }) => record['/memo']));
        expect(server.paid.filter(({ memo }) => !memos.has(memo))).toEqual([]);
        expect(new Set(server.paid.map(({ memo }) => memo)).size).toBe(server.paid.length);
        const { mandates } = (await gateway.admin('/mandates')).body;
        expect(tally(mandates.map(({ spent_minor }) => spent_minor))).toEqual({ [100 * fits]: ROUNDS });
        expect(cutOff).toBeGreaterThanOrEqual(ROUNDS);
        const verification = await gateway.verify();
        expect(verification).toMatchObject({ ok: true });
        process.stderr.write(
          `${server.paid.length} arrived of ${ROUNDS * fits} budgeted; ${cutOff} cut off; ${verification.receipts} receipts\n`,
        );
      },
      TIMEOUT_MS,
    );
  });
});
