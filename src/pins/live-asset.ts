import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { messageOf } from '../base/error.js';
import type { AssetSettings } from '../config/config.js';
import type { PinSet } from '../drift/pin-set.js';
import { Outbox } from '../evidence/outbox.js';
import { Recorder } from '../evidence/recorder.js';
import { HybridAuditor } from './a2d/auditor.js';
import { A2dClient } from './a2d/client.js';
import { RemotePdp } from './a2d/pdp.js';
import { SpecSource } from './a2d/spec-source.js';
import type { AssetServices } from './asset-services.js';
import type { Asset, Auditor, Pdp } from './asset.js';
import { LockSource } from './lock-source.js';
import type { Quarantine, QuarantineEntry } from './quarantine.js';
import { readQuarantine, SavedQuarantine } from './saved-quarantine.js';
import type { PinConsumer, PinSource } from './source.js';
import { originOf, statePaths } from './state-paths.js';
import type { AssetStatus } from './status.js';

/** An asset from the config: its pins, its registry and its state, kept across changes of its settings. */
export class LiveAsset implements Asset {
  readonly id: string;
  readonly quarantine: Quarantine;
  readonly evidence: Recorder;
  pins: PinSet | undefined;
  pdp: Pdp | undefined;
  auditor: Auditor | undefined;
  readonly #listeners = new Set<() => void>();
  readonly #saved: SavedQuarantine;
  readonly #log: Logger;
  #source: PinSource | undefined;
  #client: A2dClient | undefined;

  private constructor(
    public policy: AssetSettings,
    quarantined: readonly QuarantineEntry[],
    private readonly outbox: Outbox,
    private readonly services: AssetServices,
  ) {
    const { id } = policy;
    this.id = id;
    this.#log = services.log.child({ asset: id });
    const path = statePaths(services.stateDir, policy).quarantine;
    this.#saved = new SavedQuarantine(path, quarantined, services.clock, this.#log);
    this.quarantine = this.#saved.quarantine;
    this.evidence = new Recorder(
      {
        label: id,
        circumstances: () => ({
          assetId: id,
          source: this.policy.decision.source,
          assetVersion: this.pins?.version,
          pinsDigest: this.pins?.digest,
          instanceId: services.instanceId,
        }),
        logsLocally: () => this.policy.evidence.logLocally,
        forward: (event, finding) => {
          outbox.add({ ...event, asset_id: this.policy.a2d?.assetId ?? id }, finding?.observed);
          if (finding) services.unapproved.record(id, finding);
        },
      },
      services,
    );
  }

  /** With what is on disk. It asks no registry until `refresh` is called. */
  static async open(settings: AssetSettings, services: AssetServices): Promise<LiveAsset> {
    const paths = statePaths(services.stateDir, settings);
    const quarantined = await readQuarantine(paths.quarantine, services.clock);
    const outbox = await Outbox.open(settings.id, paths.spool, services);
    const asset = new LiveAsset(settings, quarantined, outbox, services);
    await asset.#openSource(settings);
    asset.#adopt(settings);
    services.metrics.addAsset(settings.id);
    return asset;
  }

  get problem(): string | undefined {
    return this.#source?.problem;
  }

  /** Starts the background refresh, and resolves when its first fetch has ended. */
  async refresh(): Promise<void> {
    await this.#source?.refresh?.();
  }

  /** The old pins stay in force until a new source has loaded its own. */
  async reconfigure(settings: AssetSettings): Promise<void> {
    if (isDeepStrictEqual(settings, this.policy)) return;
    if (settings.lock !== this.policy.lock || !isDeepStrictEqual(settings.a2d, this.policy.a2d)) {
      await this.#source?.close();
      this.#saved.moveTo(statePaths(this.services.stateDir, settings).quarantine);
      await this.#openSource(settings);
      void this.refresh();
    }
    this.#adopt(settings);
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  status(): AssetStatus {
    const { id, pins, policy } = this;
    const confirmedAt = this.#source?.confirmedAt;
    const ageSec = confirmedAt && Math.round(this.services.clock() - confirmedAt) / 1000;
    return {
      id,
      mode: policy.mode,
      source: policy.decision.source,
      origin: originOf(policy) ?? null,
      pins: pins ? { tools: pins.tools.size, version: pins.version, ageSec } : null,
      stale: this.#source?.isStale ?? false,
      problem: this.problem ?? null,
      toolsLeft: this.evidence.toolsLeft ?? null,
      quarantined: this.quarantine.entries().map(({ kind, name, changes, sighting, ...entry }) => ({
        kind,
        name,
        changes,
        digest: sighting.digest,
        lastDriftAt: new Date(entry.lastDriftAt).toISOString(),
        backAsApproved: entry.backAsApproved,
      })),
      mandates: policy.mandates?.mode ?? null,
      evidenceBacklog: this.outbox.backlog,
    };
  }

  /** Streams that are still open see an asset without pins. */
  async close(): Promise<void> {
    await this.#source?.close();
    this.pins = this.pdp = this.auditor = undefined;
    await Promise.all([this.#saved.flush(), this.outbox.close()]);
  }

  async #openSource(settings: AssetSettings): Promise<void> {
    const { watcher, connections, env, stateDir, clock } = this.services;
    const consumer: PinConsumer = {
      clock,
      log: this.#log,
      hasPins: () => this.pins !== undefined,
      setPins: (pins) => this.#setPins(pins),
      reportStale: (note) =>
        this.evidence.report([{ class: 'spec_stale', severity: 'warning', decision: 'allowed', note }]),
    };
    this.#client = settings.a2d && new A2dClient(settings.a2d, connections, env);
    if (this.#client) {
      this.#source = new SpecSource(this.#client, statePaths(stateDir, settings).lastKnownGood, consumer);
    } else if (settings.lock) this.#source = new LockSource(settings.lock, watcher, consumer);
    else this.#source = this.pins = undefined;
    await this.#source?.open();
  }

  #adopt(settings: AssetSettings): void {
    const { clock, metrics } = this.services;
    const client = this.#client;
    const { source } = settings.decision;
    this.policy = settings;
    this.pdp = this.auditor = undefined;
    if (client && source !== 'cache') {
      const pdp = new RemotePdp(this.id, client, metrics, () => this.problem !== undefined);
      const windowMs = client.settings.refreshIntervalSec * 1000;
      if (source === 'remote-pdp') this.pdp = pdp;
      else this.auditor = new HybridAuditor({ settings, windowMs, pdp, evidence: this.evidence, clock });
    }
    this.outbox.sendTo(settings.evidence.reportToA2d ? client?.postEvidence.bind(client) : undefined);
    this.#notify();
  }

  #setPins(pins: PinSet): void {
    this.pins = pins;
    this.quarantine.pinsChanged(pins.tools);
    if (pins.prompts) this.quarantine.pinsChanged(pins.prompts);
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) {
      try {
        listener();
      } catch (caught) {
        this.#log.error({ error: messageOf(caught) }, 'a listener failed on a change of pins or policy');
      }
    }
  }
}
