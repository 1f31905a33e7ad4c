import type { Dialect, QueryExecutorProvider } from 'kysely';

/** How long a write waits for another process's. */
export const LOCK_TIMEOUT_MS = 5_000;

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  /** For messages; without credentials. */
  readonly name: string;
  readonly dialect: Dialect;
  /** Shuts out the other writers of a component until the transaction ends. */
  lock(transaction: QueryExecutorProvider, component: string): Promise<void>;
}
