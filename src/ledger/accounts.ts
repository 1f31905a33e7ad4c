import { Account } from './account.js';
import { inChunks, type Book, type Db, type Tables } from './tables.js';

type Charge = Tables['ledger_charges'];

/** The accounts and charges that one transaction touches: read in bulk, changed in memory, written in bulk. */
export class Accounts {
  readonly #accounts = new Map<string, Record<Book, Account>>();
  readonly #byOnceKey = new Map<string, Charge>();
  readonly #added: Charge[] = [];

  constructor(
    private readonly db: Db,
    private readonly now: number,
  ) {}

  async load(mandateIds: Iterable<string>): Promise<void> {
    const missing = [...new Set(mandateIds)].filter((id) => !this.#accounts.has(id));
    for (const ids of inChunks(missing)) {
      const rows = await this.db.selectFrom('ledger_usage').selectAll().where('mandate', 'in', ids).execute();
      const saved = new Map(rows.map((row) => [`${row.book} ${row.mandate}`, row]));
      for (const mandate of ids) {
        const open = (book: Book) =>
          new Account(this.db, { mandate, book }, this.now, saved.get(`${book} ${mandate}`));
        this.#accounts.set(mandate, { real: open('real'), shadow: open('shadow') });
      }
    }
  }

  async of(mandate: string, book: Book): Promise<Account> {
    if (!this.#accounts.has(mandate)) await this.load([mandate]);
    return (this.#accounts.get(mandate) as Record<Book, Account>)[book];
  }

  async loadOnceKeys(onceKeys: readonly string[]): Promise<void> {
    for (const keys of inChunks(onceKeys)) {
      const rows = await this.db
        .selectFrom('ledger_charges')
        .selectAll()
        .where('once_key', 'in', keys)
        .execute();
      for (const row of rows) this.#byOnceKey.set(row.once_key as string, row);
    }
  }

  /** The charge that holds a key, of those that were loaded. */
  holderOf(onceKey: string): Charge | undefined {
    return this.#byOnceKey.get(onceKey);
  }

  /** Keeps a charge that its account has already counted. */
  keep(charge: Charge): void {
    this.#added.push(charge);
    if (charge.once_key !== null) this.#byOnceKey.set(charge.once_key, charge);
  }

  /** Returns the charges that were still held. */
  async release(seqs: readonly number[]): Promise<Charge[]> {
    const released: Charge[] = [];
    for (const chunk of inChunks(seqs)) {
      released.push(
        ...(await this.db.deleteFrom('ledger_charges').where('seq', 'in', chunk).returningAll().execute()),
      );
    }
    await this.load(released.map(({ mandate }) => mandate));
    for (const charge of released) (await this.of(charge.mandate, charge.book)).release(charge);
    return released.sort((a, b) => a.seq - b.seq);
  }

  async save(): Promise<void> {
    for (const rows of inChunks(this.#added))
      await this.db.insertInto('ledger_charges').values(rows).execute();
    const changed = [...this.#accounts.values()]
      .flatMap(({ real, shadow }) => [real, shadow])
      .filter(({ isChanged }) => isChanged);
    for (const accounts of inChunks(changed)) {
      await this.db
        .insertInto('ledger_usage')
        .values(accounts.map(({ row }) => row))
        .onConflict((conflict) =>
          conflict.columns(['mandate', 'book']).doUpdateSet((row) => ({
            spent: row.ref('excluded.spent'),
            count: row.ref('excluded.count'),
            since: row.ref('excluded.since'),
          })),
        )
        .execute();
    }
  }
}
