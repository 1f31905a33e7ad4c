import type { ColumnDefinitionBuilder, Kysely } from 'kysely';
import type { Schema } from '../store/migrations.js';

/** Rehearsals in `shadow` mode are counted apart from real payments. */
export type Book = 'real' | 'shadow';

/** Amounts are digits in text, since they can pass 64 bits. Times are in milliseconds. */
export interface Tables {
  /** One row. `mandates_version` changes with each add and revocation. */
  ledger_head: { checkpoint: string | null; mandates_version: string };
  /** `body` is the very text that was hashed. */
  ledger_receipts: { seq: number; body: string; hash: string };
  /** `caller` is the SHA-256 of the name's JSON, which any database can hold and index. */
  ledger_mandates: {
    id: string;
    caller: string;
    body: string;
    added_at: number;
    revoked_at: number | null;
  };
  /** The sums of the charges made after `since`. */
  ledger_usage: { mandate: string; book: Book; spent: string; count: number; since: number };
  /** Reservations that were not released, by the number of their ALLOW receipt. */
  ledger_charges: {
    seq: number;
    mandate: string;
    book: Book;
    at: number;
    amount: string;
    once_key: string | null;
    once_digest: string | null;
  };
  /** A digest for each call that a server sent back for input, of its payment and the server's state. */
  ledger_continuations: { key: string };
}

export type Db = Kysely<Tables>;

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const primary = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();

async function createTables(db: Kysely<unknown>): Promise<void> {
  const { schema } = db;
  await schema
    .createTable('ledger_head')
    .addColumn('checkpoint', 'text')
    .addColumn('mandates_version', 'text', required)
    .execute();
  await (db as Db).insertInto('ledger_head').values({ mandates_version: '' }).execute();
  await schema
    .createTable('ledger_receipts')
    .addColumn('seq', 'bigint', primary)
    .addColumn('body', 'text', required)
    .addColumn('hash', 'text', required)
    .execute();
  await schema
    .createTable('ledger_mandates')
    .addColumn('id', 'text', primary)
    .addColumn('caller', 'text', required)
    .addColumn('body', 'text', required)
    .addColumn('added_at', 'bigint', required)
    .addColumn('revoked_at', 'bigint')
    .execute();
  await schema.createIndex('ledger_mandates_caller').on('ledger_mandates').column('caller').execute();
  await schema
    .createTable('ledger_usage')
    .addColumn('mandate', 'text', required)
    .addColumn('book', 'text', required)
    .addColumn('spent', 'text', required)
    .addColumn('count', 'bigint', required)
    .addColumn('since', 'bigint', required)
    .addPrimaryKeyConstraint('ledger_usage_key', ['mandate', 'book'])
    .execute();
  await schema
    .createTable('ledger_charges')
    .addColumn('seq', 'bigint', primary)
    .addColumn('mandate', 'text', required)
    .addColumn('book', 'text', required)
    .addColumn('at', 'bigint', required)
    .addColumn('amount', 'text', required)
    .addColumn('once_key', 'text')
    .addColumn('once_digest', 'text')
    .execute();
  await schema
    .createIndex('ledger_charges_time')
    .on('ledger_charges')
    .columns(['mandate', 'book', 'at'])
    .execute();
  await schema
    .createIndex('ledger_charges_once')
    .on('ledger_charges')
    .column('once_key')
    .unique()
    .where('once_key', 'is not', null)
    .execute();
  await schema.createTable('ledger_continuations').addColumn('key', 'text', primary).execute();
}

export const LEDGER_SCHEMA: Schema = { component: 'ledger', migrations: [createTables] };

/** Few enough for one statement's parameters, in either database. */
export function* inChunks<Row>(rows: readonly Row[]): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += 1000) yield rows.slice(start, start + 1000);
}
