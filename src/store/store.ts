import { Kysely } from 'kysely';
import { DriftgateError, messageOf } from '../base/error.js';
import type { Engine } from './engine.js';
import { migrate, type Schema } from './migrations.js';

export type StoreLocation = { readonly sqlitePath: string } | { readonly postgresUrl: string };

/**
 * One component's tables, in SQLite or PostgreSQL. Keep to what both do alike: columns of `text`, `integer`
 * and `bigint` (read as numbers), no booleans, and no NUL or lone surrogate in text (JSON text has neither).
 * What goes wrong in the database is thrown as a DriftgateError `unavailable`.
 */
export interface Store<Tables> {
  read<Result>(work: (db: Kysely<Tables>) => Promise<Result>): Promise<Result>;
  /**
   * A transaction that runs alone among the component's writers in all processes, and is on disk when it
   * resolves. Inside it, use only the `db` that it is given.
   */
  write<Result>(work: (db: Kysely<Tables>) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

async function engineAt(location: StoreLocation): Promise<Engine> {
  return 'sqlitePath' in location
    ? (await import('./sqlite.js')).sqliteEngine(location.sqlitePath)
    : (await import('./postgres.js')).postgresEngine(location.postgresUrl);
}

/** Connects, creating the SQLite file if need be, and migrates. */
export async function openStore<Tables>(location: StoreLocation, schema: Schema): Promise<Store<Tables>> {
  const engine = await engineAt(location);
  const db = new Kysely<Tables>({ dialect: engine.dialect });

  function explain(cause: unknown): never {
    if (cause instanceof DriftgateError) throw cause;
    // A refused connection to a name with several addresses is an AggregateError without a message.
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new DriftgateError('unavailable', `the store ${engine.name} can't be used: ${reason}`, { cause });
  }

  try {
    await migrate(db as Kysely<unknown>, engine, schema);
  } catch (caught) {
    await db.destroy();
    explain(caught);
  }

  return {
    read: (work) => work(db).catch(explain),
    write: (work) =>
      db
        .transaction()
        .execute(async (transaction) => {
          await engine.lock(transaction, schema.component);
          return work(transaction);
        })
        .catch(explain),
    close: () => db.destroy(),
  };
}
