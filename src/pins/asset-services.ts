import type { Environment } from '../config/secret.js';
import type { Finding } from '../evidence/finding.js';
import type { OutboxServices } from '../evidence/outbox.js';
import type { EvidenceServices } from '../evidence/recorder.js';
import type { FileWatcher } from '../files/watcher.js';
import type { A2dConnections } from './a2d/client.js';

/** What all assets of one process share. */
export interface AssetServices extends EvidenceServices, OutboxServices {
  readonly stateDir: string;
  readonly env: Environment;
  /** Names this replica in evidence. */
  readonly instanceId: string;
  readonly watcher: FileWatcher;
  readonly connections: A2dConnections;
  /** Keeps what a finding observed, for review. */
  readonly unapproved: { record(assetId: string, finding: Finding): void };
}
