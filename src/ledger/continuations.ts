import { inChunks, type Db } from './tables.js';

/** Notes that calls may be resumed under these keys. A server's state can be replayed, so none is used up. */
export async function keepContinuations(db: Db, keys: readonly string[]): Promise<void> {
  for (const chunk of inChunks(keys)) {
    await db
      .insertInto('ledger_continuations')
      .values(chunk.map((key) => ({ key })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function knownContinuations(db: Db, keys: readonly string[]): Promise<Set<string>> {
  const known = new Set<string>();
  for (const chunk of inChunks(keys)) {
    const rows = await db.selectFrom('ledger_continuations').selectAll().where('key', 'in', chunk).execute();
    for (const { key } of rows) known.add(key);
  }
  return known;
}
