import type { Kysely } from 'kysely';
import { DriftgateError } from '../base/error.js';
import type { Engine } from './engine.js';

/** One step of a schema. Once released it never changes: add another. */
export type Migration = (db: Kysely<unknown>) => Promise<void>;

/** The tables of one component. Its version is the number of migrations. */
export interface Schema {
  readonly component: string;
  readonly migrations: readonly Migration[];
}

interface VersionTable {
  driftgate_schema: { component: string; version: number };
}

async function versionOf(db: Kysely<unknown>, component: string): Promise<number> {
  const row = await (db as Kysely<VersionTable>)
    .selectFrom('driftgate_schema')
    .select('version')
    .where('component', '=', component)
    .executeTakeFirst();
  return row?.version ?? 0;
}

/** A schema that is up to date is only read, so that an auditor needs no right to write or create. */
export function migrate(db: Kysely<unknown>, engine: Engine, schema: Schema): Promise<void> {
  return db.connection().execute(async (connection) => {
    // A new database lacks the table. Any other cause comes up again below.
    const version = await versionOf(connection, schema.component).catch(() => undefined);
    if (version !== schema.migrations.length) await upgrade(connection, engine, schema);
  });
}

/** In one transaction, whoever else is starting at the same time. */
async function upgrade(db: Kysely<unknown>, engine: Engine, schema: Schema): Promise<void> {
  const { component, migrations } = schema;
  await db.transaction().execute(async (transaction) => {
    await engine.lock(transaction, 'schema');
    await transaction.schema
      .createTable('driftgate_schema')
      .ifNotExists()
      .addColumn('component', 'text', (column) => column.primaryKey())
      .addColumn('version', 'integer', (column) => column.notNull())
      .execute();

    const version = await versionOf(transaction, component);
    if (version === migrations.length) return;
    if (version > migrations.length) {
      throw new DriftgateError(
        'input',
        `${engine.name}: the ${component} schema is version ${version}, and this driftgate knows up to ${migrations.length}; upgrade driftgate`,
      );
    }

    await engine.lock(transaction, component);
    for (const migration of migrations.slice(version)) await migration(transaction);
    await (transaction as unknown as Kysely<VersionTable>)
      .insertInto('driftgate_schema')
      .values({ component, version: migrations.length })
      .onConflict((conflict) => conflict.column('component').doUpdateSet({ version: migrations.length }))
      .execute();
  });
}
