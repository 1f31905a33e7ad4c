import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { VERSION } from '../base/version.js';

const DROP_REASONS = ['rate_limit', 'spool_full', 'spool_unreadable', 'rejected'];

/** Gauges with a counter's suffix, which Prometheus's linter refuses. */
const MISNAMED_DEFAULTS = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

/** What the gauges say of one asset. */
export interface AssetGauges {
  readonly id: string;
  readonly mode: string;
  readonly source: string;
  readonly pins: { readonly tools: number; readonly ageSec?: number } | null;
  readonly stale: boolean;
  readonly toolsLeft: number | null;
  readonly quarantined: readonly { readonly kind: string }[];
  readonly evidenceBacklog: number;
}

/** Every label's value is a word of ours or an asset id from the config, never text from traffic. */
export class Metrics {
  readonly registry = new Registry();

  readonly decisions = this.#counter('decisions_total', 'Findings, repeats included.', [
    'asset',
    'class',
    'decision',
  ]);
  readonly lists = this.#counter('lists_total', 'Lists that were judged.', ['asset', 'result']);
  readonly pdpRequests = this.#counter('pdp_requests_total', 'PDP calls made or skipped.', [
    'asset',
    'outcome',
  ]);
  readonly evidenceSent = this.#counter('evidence_sent_total', 'Events that the registry accepted.', []);
  readonly evidenceDropped = this.#counter('evidence_dropped_total', 'Events that were lost.', ['reason']);
  readonly openStreams = this.#gauge('open_streams', 'Exchanges that Envoy has open with the filter.', []);
  readonly configReloadOk = this.#gauge('config_reload_ok', '0 while the config file is refused.', []);

  readonly pdpDuration = new Histogram({
    name: 'driftgate_pdp_duration_seconds',
    help: 'How long a PDP call took.',
    labelNames: ['outcome'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5],
    registers: [this.registry],
  });
  readonly processingDuration = new Histogram({
    name: 'driftgate_processing_duration_seconds',
    help: 'How long the filter worked on an exchange.',
    buckets: [0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5],
    registers: [this.registry],
  });

  readonly #assetInfo = this.#gauge('asset_info', "An asset's mode and source.", ['asset', 'mode', 'source']);
  readonly #backlog = this.#gauge('evidence_backlog', 'Events that wait to be sent to the registry.', []);
  readonly #perAsset = [
    this.#assetGauge('spec_loaded', '1 once pins were loaded.', ({ pins }) => Number(pins !== null)),
    this.#assetGauge('spec_stale', '1 while the pins in force may be out of date.', (a) => Number(a.stale)),
    this.#assetGauge(
      'spec_age_seconds',
      'Time since the registry confirmed the pins.',
      (a) => a.pins?.ageSec,
    ),
    this.#assetGauge('tools_pinned', 'Approved tool names.', ({ pins }) => pins?.tools),
    this.#assetGauge(
      'tools_left',
      'Tools that a client got from the last complete list.',
      (a) => a.toolsLeft,
    ),
    this.#assetGauge(
      'quarantined_tools',
      'Pinned tools that were last seen drifted.',
      ({ quarantined }) => quarantined.filter(({ kind }) => kind === 'tool').length,
    ),
  ];

  constructor() {
    this.#gauge('build_info', "driftgate's version.", ['version']).set({ version: VERSION }, 1);
    this.configReloadOk.set(1);
    for (const reason of DROP_REASONS) this.evidenceDropped.inc({ reason }, 0);
  }

  includeProcessMetrics(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 50 });
    for (const name of MISNAMED_DEFAULTS) this.registry.removeSingleMetric(name);
  }

  /** A series that starts at zero lets `increase()` see its first step. */
  addAsset(asset: string): void {
    for (const result of ['clean', 'drifted']) this.lists.inc({ asset, result }, 0);
  }

  /** In Prometheus's text format. */
  render(assets: readonly AssetGauges[]): Promise<string> {
    this.#assetInfo.reset();
    for (const { id, mode, source } of assets) this.#assetInfo.set({ asset: id, mode, source }, 1);
    for (const update of this.#perAsset) update(assets);
    this.#backlog.set(assets.reduce((sum, asset) => sum + asset.evidenceBacklog, 0));
    return this.registry.metrics();
  }

  #counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `driftgate_${name}`, help, labelNames, registers: [this.registry] });
  }

  #gauge<Label extends string>(name: string, help: string, labelNames: Label[]): Gauge<Label> {
    return new Gauge({ name: `driftgate_${name}`, help, labelNames, registers: [this.registry] });
  }

  #assetGauge(name: string, help: string, read: (asset: AssetGauges) => number | null | undefined) {
    const gauge = this.#gauge(name, help, ['asset']);
    return (assets: readonly AssetGauges[]) => {
      gauge.reset();
      for (const asset of assets) {
        const value = read(asset);
        if (typeof value === 'number') gauge.set({ asset: asset.id }, value);
      }
    };
  }
}
