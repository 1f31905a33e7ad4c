import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Clock } from '../../base/clock.js';
import { messageOf } from '../../base/error.js';
import type { Config } from '../../config/config.js';
import type { Environment } from '../../config/secret.js';
import { Folder } from '../../evidence/folder.js';
import { Metrics } from '../../evidence/metrics.js';
import { SpoolBudget } from '../../evidence/spool-budget.js';
import { FileWatcher } from '../../files/watcher.js';
import { A2dConnections } from '../../pins/a2d/client.js';
import type { AssetServices } from '../../pins/asset-services.js';
import { UnapprovedStore } from '../../pins/unapproved.js';

export interface Surroundings {
  readonly log: Logger;
  readonly env: Environment;
  readonly clock: Clock;
}

export function createAssetServices({ stateDir, limits }: Config, { log, env, clock }: Surroundings) {
  const metrics = new Metrics();
  const notSaved = (caught: unknown) =>
    log.error({ error: messageOf(caught) }, 'unapproved descriptors were not saved for review');
  return {
    log,
    env,
    clock,
    stateDir,
    metrics,
    instanceId: `${hostname()}:${process.pid}`,
    folder: new Folder(clock),
    spoolBudget: new SpoolBudget(limits.maxSpoolBytes, metrics),
    watcher: new FileWatcher(),
    connections: new A2dConnections(),
    unapproved: new UnapprovedStore(stateDir, notSaved, clock),
  } satisfies AssetServices;
}
