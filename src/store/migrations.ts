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

/** Brings a schema up to date in one transaction, whoever else is starting at the same time. */
export async function migrate(db: Kysely<unknown>, engine: Engine, schema: Schema): Promise<void> {
  const { component, migrations } = schema;
  await db.transaction().execute(async (transaction) => {
    await engine.lock(transaction, 'schema');
    await transaction.schema
      .createTable('driftgate_schema')
      .ifNotExists()
      .addColumn('component', 'text', (column) => column.primaryKey())
      .addColumn('version', 'integer', (column) => column.notNull())
      .execute();

    const versions = transaction as unknown as Kysely<VersionTable>;
    const { version } = (await versions
      .selectFrom('driftgate_schema')
      .select('version')
      .where('component', '=', component)
      .executeTakeFirst()) ?? { version: 0 };
    if (version === migrations.length) return;
    if (version > migrations.length) {
      throw new DriftgateError(
        'input',
        `${engine.name}: the ${component} schema is version ${version}, and this driftgate knows up to ${migrations.length}; upgrade driftgate`,
      );
    }

    await engine.lock(transaction, component);
    for (const migration of migrations.slice(version)) await migration(transaction);
    await versions
      .insertInto('driftgate_schema')
      .values({ component, version: migrations.length })
      .onConflict((conflict) => conflict.column('component').doUpdateSet({ version: migrations.length }))
      .execute();
  });
}
