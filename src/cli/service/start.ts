import type { Logger } from 'pino';
import { adminApp } from '../../api/admin.js';
import { startGate } from '../../api/gate/start.js';
import { listenHttp } from '../../api/listen-http.js';
import type { Clock } from '../../base/clock.js';
import { VERSION } from '../../base/version.js';
import type { Config } from '../../config/config.js';
import { loadConfig, type ConfigOptions } from '../../config/load.js';
import type { Environment } from '../../config/secret.js';
import { LiveDirectory } from '../../pins/directory.js';
import type { ServiceStatus } from '../../pins/status.js';
import { startMandates } from '../mandate/service.js';
import { createAssetServices } from './asset-services.js';
import { ConfigReloader } from './config-reloader.js';
import { startFilter } from './filter.js';
import { createLog } from './log.js';
import { readSecrets } from './secrets.js';

export interface ServiceOptions {
  readonly config?: ConfigOptions;
  readonly log?: Logger;
  readonly env?: Environment;
  readonly clock?: Clock;
}

export interface Service {
  /** Each listener's address, with its real port. */
  readonly listen: Config['listen'];
  /** As it was at the start. */
  readonly config: Config;
  /** Drains, then saves what must outlive the process. */
  close(): Promise<void>;
}

/** Wires and starts everything. When a part can't start, those before it are stopped again. */
export async function startService(options: ServiceOptions = {}): Promise<Service> {
  await using stops = new AsyncDisposableStack();
  const parts = await startParts(options, stops);
  const running = stops.move();
  let closing: Promise<void> | undefined;
  return { ...parts, close: () => (closing ??= running.disposeAsync()) };
}

async function startParts(
  options: ServiceOptions,
  stops: AsyncDisposableStack,
): Promise<Omit<Service, 'close'>> {
  const { log = createLog(), env = process.env, clock = Date.now } = options;
  const config = await loadConfig(options.config);
  const secrets = await readSecrets(config, env);

  const services = createAssetServices(config, { log, env, clock });
  const { metrics } = services;
  metrics.includeProcessMetrics();
  stops.defer(() => services.connections.close());
  stops.defer(() => services.unapproved.flush());
  const directory = await LiveDirectory.open(config, services);
  // The counts of open folds go to the outboxes before those close.
  stops.defer(() => directory.close());
  stops.defer(() => services.folder.close());
  await directory.refresh();

  const { registry } = metrics;
  const mandates = await startMandates({ config, assets: directory.assets, clock, log, registry, env });
  stops.defer(() => mandates.close());

  const apply = async (changed: Config) => {
    // What would stop the next start is refused now, while its author is watching.
    await readSecrets(changed, env);
    await directory.apply(changed, (asset) => mandates.watch(asset));
  };
  const reloader = new ConfigReloader({
    options: options.config ?? {},
    atStart: config,
    apply,
    log,
    metrics,
  });

  let phase: 'starting' | 'serving' | 'stopping' = 'starting';
  const notReady = () => {
    if (phase !== 'serving') return phase;
    return directory.blocksEverything ? 'no asset has pins' : undefined;
  };
  const status = (): ServiceStatus => ({
    version: VERSION,
    ready: notReady() === undefined,
    config: { file: config.file ?? null, problem: reloader.problem ?? null },
    assets: directory.assets.map((asset) => asset.status()),
  });
  const admin = adminApp({
    metrics,
    status,
    notReady,
    token: secrets.adminToken,
    addGuardedRoutes: (app) => mandates.routes(app),
  });
  stops.defer(() => admin.close());
  const adminAddress = await listenHttp(admin, config.listen.admin, 'listen.admin');

  const gate = await startGate({
    config: config.gate,
    token: secrets.gateToken,
    listen: config.listen,
    registry,
    log,
  });
  stops.defer(() => gate.close());

  const filter = await startFilter(config, directory, mandates.gates, services);
  stops.defer(() => filter.stop());
  stops.defer(reloader.watch(services.watcher));

  phase = 'serving';
  stops.defer(() => void (phase = 'stopping'));
  return { config, listen: { extproc: filter.address, ...gate.listen, admin: adminAddress } };
}
