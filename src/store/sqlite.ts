import { mkdir, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Worker } from 'node:worker_threads';
import {
  CompiledQuery,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  type QueryResult,
} from 'kysely';
import { messageOf } from '../base/error.js';
import { LOCK_TIMEOUT_MS, type Engine } from './engine.js';
import type { Answer, Command, WorkerSettings } from './sqlite-worker.js';

// A thread runs compiled code, also when this file is loaded from src/.
const WORKER = new URL('../../dist/store/sqlite-worker.js', import.meta.url);

class WorkerConnection implements DatabaseConnection {
  readonly #worker: Worker;
  readonly #exited: Promise<void>;
  readonly #waiting: ((answer: Answer) => void)[] = [];
  #failure: string | undefined;

  constructor(path: string) {
    const workerData: WorkerSettings = { path, lockTimeoutMs: LOCK_TIMEOUT_MS };
    this.#worker = new Worker(WORKER, { workerData, execArgv: [] })
      .on('message', (answer: Answer) => this.#waiting.shift()?.(answer))
      .on('error', (error) => (this.#failure = messageOf(error)));
    this.#exited = new Promise((resolve) => {
      this.#worker.on('exit', () => {
        const error = (this.#failure ??= 'the database is closed');
        for (const answer of this.#waiting.splice(0)) answer({ error });
        resolve();
      });
    });
  }

  get isDead(): boolean {
    return this.#failure !== undefined;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#failure !== undefined) throw new Error(this.#failure);
    const answer = await new Promise<Answer>((resolve) => {
      this.#worker.postMessage({ sql, parameters } satisfies Command);
      this.#waiting.push(resolve);
    });
    if ('error' in answer) throw new Error(answer.error);
    const rows = answer.rows as Row[];
    return answer.changes === undefined ? { rows } : { rows, numAffectedRows: BigInt(answer.changes) };
  }

  streamQuery(): never {
    throw new Error('the store does not stream: read in pages');
  }

  close(): Promise<void> {
    this.#worker.postMessage('close' satisfies Command);
    return this.#exited;
  }
}

async function run(connection: DatabaseConnection, sql: string): Promise<void> {
  await connection.executeQuery(CompiledQuery.raw(sql));
}

async function connect(path: string): Promise<WorkerConnection> {
  // Only a missing file is touched: closing a descriptor would drop this process's locks on it.
  if (!existsSync(path)) {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, '', { flag: 'a', mode: 0o600 });
  }
  const connection = new WorkerConnection(path);
  try {
    for (const pragma of ['journal_mode = wal', 'synchronous = full', 'foreign_keys = on']) {
      await run(connection, `pragma ${pragma}`);
    }
    return connection;
  } catch (caught) {
    await connection.close();
    throw caught;
  }
}

/** One connection, lent to one borrower at a time, and opened anew if its thread died. */
function workerDriver(path: string): Driver {
  let connection: WorkerConnection | undefined;
  let lastTurn = Promise.resolve();
  let endTurn: () => void;
  return {
    init: () => Promise.resolve(),
    async acquireConnection() {
      const previous = lastTurn;
      const { promise, resolve: end }: PromiseWithResolvers<void> = Promise.withResolvers();
      lastTurn = promise;
      await previous;
      endTurn = end;
      try {
        if (!connection || connection.isDead) connection = await connect(path);
        return connection;
      } catch (caught) {
        end();
        throw caught;
      }
    },
    releaseConnection: () => Promise.resolve(endTurn()),
    beginTransaction: (borrowed) => run(borrowed, 'begin immediate'),
    commitTransaction: (borrowed) => run(borrowed, 'commit'),
    rollbackTransaction: (borrowed) => run(borrowed, 'rollback'),
    async destroy() {
      await lastTurn;
      await connection?.close();
    },
  };
}

/** Kysely's own lock for a single connection is never released if opening that fails, so the driver keeps the turns. */
class AdapterWithoutLock extends SqliteAdapter {
  override get supportsMultipleConnections(): boolean {
    return true;
  }
}

export function sqliteEngine(path: string): Engine {
  const dialect: Dialect = {
    createDriver: () => workerDriver(path),
    createAdapter: () => new AdapterWithoutLock(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
  // `begin immediate` has already shut out every other writer.
  return { name: path, dialect, lock: () => Promise.resolve() };
}
