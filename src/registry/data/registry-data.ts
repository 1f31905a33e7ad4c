import type { Clock } from '../../base/clock.js';
import type { StoreLocation } from '../../store/store.js';
import { Credentials } from './credentials.js';
import { DEFAULT_KEPT_EVENTS, EvidenceLog } from './evidence-log.js';
import { Queue } from './queue.js';
import { openRegistryStore, type RegistryStore } from './tables.js';
import { Versions } from './versions.js';

/** All that the registry keeps. */
export interface RegistryData {
  readonly clock: Clock;
  readonly store: RegistryStore;
  readonly credentials: Credentials;
  readonly versions: Versions;
  readonly queue: Queue;
  readonly evidence: EvidenceLog;
}

export async function openRegistryData(
  location: StoreLocation,
  clock: Clock,
  keptEvents = DEFAULT_KEPT_EVENTS,
): Promise<RegistryData> {
  const store = await openRegistryStore(location);
  return {
    clock,
    store,
    credentials: new Credentials(store, clock),
    versions: new Versions(clock),
    queue: new Queue(clock),
    evidence: new EvidenceLog(clock, keptEvents),
  };
}
