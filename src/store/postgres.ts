import { CompiledQuery, PostgresDialect, PostgresDriver, sql, type DatabaseConnection } from 'kysely';
import pg from 'pg';
import { DriftgateError } from '../base/error.js';
import { LOCK_TIMEOUT_MS, type Engine } from './engine.js';

// Whatever the server's defaults: a read after the lock sees all earlier writes, a commit is on disk,
// and a replica that freezes while it holds the lock loses it.
const BEGIN = `begin isolation level read committed;
  set local lock_timeout = ${LOCK_TIMEOUT_MS};
  set local idle_in_transaction_session_timeout = ${2 * LOCK_TIMEOUT_MS};
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;

class DurableDriver extends PostgresDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw(BEGIN));
  }
}

/** Drops its socket when a query times out, so that the pool never lends a connection in an unknown state. */
class WatchedClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    // The query in flight reports a lost connection; unheard, the event would end the process.
    this.on('error', () => undefined);
    const query = this.query.bind(this) as (text: string, values: unknown[]) => Promise<unknown>;
    const watched = (text: string, values: unknown[]) => {
      const timer = setTimeout(
        () => this.connection.stream.destroy(new Error('the server does not answer')),
        2 * LOCK_TIMEOUT_MS,
      );
      return query(text, values).finally(() => clearTimeout(timer));
    };
    this.query = watched as typeof this.query;
  }
}

export function postgresEngine(url: string): Engine {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url)) {
    throw new DriftgateError('input', "the store's address is not a postgres:// URL");
  }
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    Client: WatchedClient,
    types,
    max: 4,
    keepAlive: true,
    connectionTimeoutMillis: LOCK_TIMEOUT_MS,
    application_name: 'driftgate',
  });
  // An idle connection that breaks is replaced at its next use.
  pool.on('error', () => undefined);

  const dialect = new PostgresDialect({ pool });
  dialect.createDriver = () => new DurableDriver({ pool });
  const { host, pathname } = new URL(url);
  return {
    name: `postgres://${host}${pathname}`,
    dialect,
    async lock(transaction, component) {
      await sql`select pg_advisory_xact_lock(hashtext('driftgate'), hashtext(${component}))`.execute(
        transaction,
      );
    },
  };
}
