import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely } from 'kysely';
import { sqliteEngine } from '../../src/store/sqlite.js';
import { openStore } from '../../src/store/store.js';
import { scratchFolder } from '../support/paths.js';
import { describeEachStore } from '../support/postgres.js';

const create = (db) =>
  db.schema
    .createTable('counters')
    .addColumn('name', 'text', (column) => column.primaryKey())
    .addColumn('value', 'bigint')
    .execute();
const seed = (db) =>
  db
    .insertInto('counters')
    .values({ name: 'a', value: 2 ** 40 })
    .execute();
const schema = (...migrations) => ({ component: 'sample', migrations });
const valueOf = async (db) => (await db.selectFrom('counters').select('value').executeTakeFirst()).value;

const opened = [];
async function open(location, ...migrations) {
  opened.push(await openStore(location, schema(...migrations)));
  return opened.at(-1);
}
afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

describeEachStore('the store', (newLocation) => {
  test('migrates once and loses no update when several connections start and write together', async () => {
    const location = await newLocation();
    const stores = await Promise.all([1, 2, 3].map(() => open(location, create, seed)));
    const increment = async (db) =>
      db
        .updateTable('counters')
        .set({ value: (await valueOf(db)) + 1 })
        .execute();
    await Promise.all(stores.flatMap((store) => Array.from({ length: 20 }, () => store.write(increment))));
    expect(await stores[0].read(valueOf)).toBe(2 ** 40 + 60);
  });

  test('rolls back a failed write, and goes on', async () => {
    const store = await open(await newLocation(), create, seed);
    const failing = store.write(async (db) => {
      await db.updateTable('counters').set({ value: 0 }).execute();
      await db.insertInto('counters').values({ name: 'a' }).returning('name').execute();
    });
    await expect(failing).rejects.toThrow(/can't be used: .*unique/i);
    expect(await store.write(valueOf)).toBe(2 ** 40);
  });

  test('applies only new migrations, all or none, and refuses a newer schema', async () => {
    const location = await newLocation();
    await open(location, create);
    await expect(open(location, create, seed, seed)).rejects.toThrow(/unique/i);
    expect(await (await open(location, create, seed)).read(valueOf)).toBe(2 ** 40);
    await expect(open(location, create)).rejects.toThrow(/sample schema is version 2.*knows up to 1/);
  });
});

test('an SQLite file is private to its owner', async () => {
  const sqlitePath = join(scratchFolder(), 'store.db');
  await open({ sqlitePath }, create);
  for (const file of [sqlitePath, `${sqlitePath}-wal`]) expect(statSync(file).mode & 0o077).toBe(0);
});

test('a file that is no database is named', async () => {
  const sqlitePath = join(scratchFolder(), 'store.db');
  writeFileSync(sqlitePath, 'some other file, long enough to be read as a header');
  await expect(open({ sqlitePath })).rejects.toThrow(/store\.db can't be used: .*not a database/);
});

test('SQLite is opened again after it could not be', async () => {
  const sqlitePath = join(scratchFolder(), 'store.db');
  writeFileSync(sqlitePath, 'some other file, long enough to be read as a header');
  const db = new Kysely({ dialect: sqliteEngine(sqlitePath).dialect });
  opened.push({ close: () => db.destroy() });
  await expect(create(db)).rejects.toThrow(/not a database/);
  rmSync(sqlitePath);
  await create(db);
  await seed(db);
  expect(await valueOf(db)).toBe(2 ** 40);
});

test.each(['postgres://user:secret@/db?host=/nonexistent', 'mysql://user:secret@localhost/db'])(
  'the error for %s holds no password',
  async (postgresUrl) => {
    const error = await open({ postgresUrl }).catch((caught) => caught);
    expect(error.name).toBe('DriftgateError');
    expect(error.message).not.toContain('secret');
  },
);
