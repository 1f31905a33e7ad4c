import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import { mandateRoutes } from '../../api/mandates.js';
import type { Clock } from '../../base/clock.js';
import { DriftgateError, messageOf } from '../../base/error.js';
import type { Environment } from '../../config/secret.js';
import type { PaymentGates } from '../../filter/payment-gate.js';
import { mappingProblems, shutOut } from '../../filter/payments/coverage.js';
import { paymentGates, type PaymentObserver } from '../../filter/payments/gate.js';
import type { Checkpoint } from '../../ledger/checkpoint.js';
import { Ledger } from '../../ledger/ledger.js';
import { hasUnsharedKeys, locationOf, signerOf, type LedgerConfig } from '../../ledger/settings.js';
import type { Asset } from '../../pins/asset.js';

export interface MandateServiceOptions {
  readonly config: LedgerConfig;
  readonly assets: Iterable<Asset>;
  readonly clock: Clock;
  readonly log: Logger;
  readonly registry: Registry;
  readonly env: Environment;
}

export interface MandateService {
  readonly gates: PaymentGates;
  routes(app: FastifyInstance): void;
  /** For an asset that a reload adds. */
  watch(asset: Asset): void;
  close(): Promise<void>;
}

const LOG_INTERVAL_MS = 1000;

/** Passes on the first value at once, and after that the latest of each interval. */
function throttled<Value>(write: (value: Value) => void) {
  let latest: { value: Value } | undefined;
  let timer: NodeJS.Timeout | undefined;
  function flush(): void {
    clearTimeout(timer);
    timer = latest && setTimeout(flush, LOG_INTERVAL_MS).unref();
    if (latest) write(latest.value);
    latest = undefined;
  }
  function offer(value: Value): void {
    latest = { value };
    if (!timer) flush();
  }
  return { offer, flush };
}

function observe(log: Logger, registry: Registry): PaymentObserver {
  const decisions = new Counter({
    name: 'driftgate_mandate_decisions_total',
    help: 'In-line mandate decisions.',
    labelNames: ['asset', 'mode', 'verdict', 'rule'],
    registers: [registry],
  });
  const failures = new Counter({
    name: 'driftgate_ledger_failures_total',
    help: 'Decisions and outcomes that could not be written to the ledger.',
    registers: [registry],
  });
  const errors = throttled((error: string) => log.error({ error }, 'the ledger is unavailable'));
  return {
    decided({ refusal, seq }, context) {
      const { asset, mode } = context;
      decisions.inc({ asset, mode, verdict: refusal ? 'DENY' : 'ALLOW', rule: refusal?.rule ?? '-' });
      if (!refusal) return;
      const fields = { ...context, rule: refusal.rule, reason: refusal.message, receipt: seq };
      log.warn(fields, mode === 'shadow' ? 'payment would be denied' : 'payment denied');
    },
    storeFailed(caught) {
      failures.inc();
      errors.offer(messageOf(caught));
    },
  };
}

/** Says what default deny shuts out, now and whenever that changes. */
function reportCoverage(asset: Asset, log: Logger): void {
  let reported = '';
  function report(): void {
    const policy = asset.policy.mandates;
    const tools = asset.pins?.tools;
    const coverage = policy && { mode: policy.mode, shutOut: shutOut(policy, tools) };
    const problems = policy ? mappingProblems(policy, tools) : [];
    if (policy?.tools.size && !tools) problems.push('no pins are loaded to check the mappings against');
    const state = JSON.stringify([coverage, problems]);
    if (state === reported) return;
    reported = state;
    if (coverage) log.info({ asset: asset.id, ...coverage }, 'mandates');
    if (problems.length > 0) log.error({ asset: asset.id, problems }, "a mapping can't be used");
  }
  report();
  asset.onChange(report);
}

/** The in-line gate. It opens no store until something needs one. */
export async function startMandates(options: MandateServiceOptions): Promise<MandateService> {
  const { config, clock, log } = options;
  const assets = [...options.assets];
  const observer = observe(log, options.registry);
  const checkpoints = throttled((checkpoint: Checkpoint) => log.info({ checkpoint }, 'checkpoint'));
  const location = await locationOf(config, options.env);
  const ledger = new Ledger({
    location,
    clock,
    signer: () => signerOf(config),
    onCheckpoint: checkpoints.offer,
  });

  if (config.mandates ?? assets.some(({ policy }) => policy.mandates)) {
    await ledger.open().catch((caught: unknown) => {
      // A store that is down may come back, and must not stop other traffic. A wrong config won't mend.
      if (!(caught instanceof DriftgateError && caught.code === 'unavailable')) throw caught;
      observer.storeFailed(caught);
    });
  }
  if (hasUnsharedKeys(config, location)) {
    log.warn('each replica signs with a key of its own: give them one, in mandates.signingKeyFile');
  }
  for (const asset of assets) reportCoverage(asset, log);
  // A write past `ulimit -f` must fail as on a full disk. Node's own default is undone by write-file-atomic.
  const ignore = () => undefined;
  process.on('SIGXFSZ', ignore);

  return {
    gates: paymentGates({ ledger, clock, observer, hasReplicas: 'postgresUrl' in location }),
    routes: (app) => mandateRoutes(app, ledger),
    watch: (asset) => reportCoverage(asset, log),
    async close() {
      await ledger.close();
      checkpoints.flush();
      process.off('SIGXFSZ', ignore);
    },
  };
}
