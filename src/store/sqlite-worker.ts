// The thread that owns an SQLite connection, so that neither a query nor an fsync blocks the event loop.
import { parentPort, workerData } from 'node:worker_threads';
import Database from 'libsql';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../base/error.js';

export interface WorkerSettings {
  readonly path: string;
  readonly lockTimeoutMs: number;
}

export type Command = { readonly sql: string; readonly parameters: readonly unknown[] } | 'close';
export type Answer = { readonly rows: unknown[]; readonly changes?: number } | { readonly error: string };

const { path, lockTimeoutMs } = workerData as WorkerSettings;
const database = new Database(path);
const statements = new LRUCache<string, Database.Statement>({ max: 200 });
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

function run(sql: string, parameters: readonly unknown[]): Answer {
  // SQLite rolls back by itself after some errors, a full disk among them.
  if (sql === 'rollback' && !database.inTransaction) return { rows: [] };
  // These can meet a lock, and a prepared statement that does stays open, which blocks every later commit.
  if (/^(begin|commit|rollback|pragma)\b/.test(sql)) {
    database.exec(sql);
    return { rows: [] };
  }
  const statement = statements.get(sql) ?? database.prepare(sql);
  // A statement that fails is not reset by the driver, so only one that succeeds is kept.
  statements.delete(sql);
  const answer = statement.reader
    ? { rows: statement.all(parameters) }
    : { rows: [], changes: statement.run(parameters).changes };
  statements.set(sql, statement);
  return answer;
}

/** SQLite's own busy handler backs off to 100 ms, and so can miss every gap between a busy service's commits. */
function runWhenUnlocked(sql: string, parameters: readonly unknown[]): Answer {
  const deadline = performance.now() + lockTimeoutMs;
  for (;;) {
    try {
      return run(sql, parameters);
    } catch (caught) {
      const error = messageOf(caught);
      if (!error.includes('database is locked') || performance.now() > deadline) return { error };
      Atomics.wait(neverSignalled, 0, 0, 0.5);
    }
  }
}

parentPort?.on('message', (command: Command) => {
  if (command === 'close') {
    database.close();
    parentPort?.close();
  } else {
    parentPort?.postMessage(runWhenUnlocked(command.sql, command.parameters));
  }
});
