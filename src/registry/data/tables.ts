import type { ColumnDefinitionBuilder, Kysely } from 'kysely';
import type { Subject } from '../../drift/review/compare.js';
import { openStore, type Store, type StoreLocation } from '../../store/store.js';

export type Role = 'reviewer' | 'gateway';
export type VersionAction = 'create' | 'import' | 'approve' | 'withdraw' | 'rollback';

/** Times are milliseconds since the Unix epoch. What a server wrote is kept as JSON, which any database takes. */
export interface Tables {
  registry_assets: { id: string; version: number; tools: number };
  /** Each approved descriptor or text once, so that a version costs only its digests. */
  registry_contents: { digest: string; json: string };
  registry_versions: {
    asset_id: string;
    version: number;
    at: number;
    actor: string;
    action: VersionAction;
    note: string;
    manifest_json: string;
    changes_json: string;
  };
  registry_queue: {
    asset_id: string;
    subject: Subject;
    digest: string;
    name_json: string;
    json: string;
    bytes: number;
    first_seen: number;
    last_seen: number;
    rejected_by: string | null;
    rejected_at: number | null;
    note: string | null;
  };
  registry_evidence: {
    seq: number;
    event_id: string | null;
    asset_id: string;
    at: number;
    class: string;
    severity: string;
    decision: string;
    search: string;
    json: string;
  };
  registry_credentials: {
    name: string;
    role: Role;
    /** The one asset that a gateway key is for; null for all. */
    asset_id: string | null;
    hash: string;
    created_at: number;
    revoked_at: number | null;
  };
  registry_sessions: { hash: string; name: string; expires_at: number };
}

export type Db = Kysely<Tables>;
export type RegistryStore = Store<Tables>;

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.primaryKey();

async function createTables({ schema }: Kysely<unknown>): Promise<void> {
  const statements = [
    schema
      .createTable('registry_assets')
      .addColumn('id', 'text', key)
      .addColumn('version', 'integer', required)
      .addColumn('tools', 'integer', required),
    schema
      .createTable('registry_contents')
      .addColumn('digest', 'text', key)
      .addColumn('json', 'text', required),
    schema
      .createTable('registry_versions')
      .addColumn('asset_id', 'text', required)
      .addColumn('version', 'integer', required)
      .addColumn('at', 'bigint', required)
      .addColumn('actor', 'text', required)
      .addColumn('action', 'text', required)
      .addColumn('note', 'text', required)
      .addColumn('changes_json', 'text', required)
      .addColumn('manifest_json', 'text', required)
      .addPrimaryKeyConstraint('registry_versions_key', ['asset_id', 'version']),
    schema
      .createTable('registry_queue')
      .addColumn('asset_id', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('digest', 'text', required)
      .addColumn('name_json', 'text', required)
      .addColumn('bytes', 'integer', required)
      .addColumn('first_seen', 'bigint', required)
      .addColumn('last_seen', 'bigint', required)
      .addColumn('rejected_by', 'text')
      .addColumn('rejected_at', 'bigint')
      .addColumn('note', 'text')
      .addColumn('json', 'text', required)
      .addPrimaryKeyConstraint('registry_queue_key', ['asset_id', 'digest', 'subject']),
    schema
      .createTable('registry_evidence')
      .addColumn('seq', 'bigint', key)
      .addColumn('event_id', 'text')
      .addColumn('asset_id', 'text', required)
      .addColumn('at', 'bigint', required)
      .addColumn('class', 'text', required)
      .addColumn('severity', 'text', required)
      .addColumn('decision', 'text', required)
      .addColumn('search', 'text', required)
      .addColumn('json', 'text', required)
      .addUniqueConstraint('registry_evidence_once', ['event_id', 'asset_id']),
    schema.createIndex('registry_evidence_by_asset').on('registry_evidence').columns(['asset_id', 'seq']),
    schema
      .createTable('registry_credentials')
      .addColumn('name', 'text', key)
      .addColumn('role', 'text', required)
      .addColumn('asset_id', 'text')
      .addColumn('hash', 'text', (column) => column.notNull().unique())
      .addColumn('created_at', 'bigint', required)
      .addColumn('revoked_at', 'bigint'),
    schema
      .createTable('registry_sessions')
      .addColumn('hash', 'text', key)
      .addColumn('name', 'text', required)
      .addColumn('expires_at', 'bigint', required),
  ];
  for (const statement of statements) await statement.execute();
}

export function openRegistryStore(location: StoreLocation): Promise<RegistryStore> {
  return openStore(location, { component: 'registry', migrations: [createTables] });
}

/** Both databases limit a statement's parameters. */
const BATCH_SIZE = 500;

export function inBatches<Item>(items: readonly Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / BATCH_SIZE) }, (_, index) =>
    items.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
  );
}
