import type { Store } from '../store/store.js';
import type { Tables } from './tables.js';

const PAGE = 2000;

/**
 * The ledger as it stands now, in pages of JSON lines: each receipt with its `hash`, and last the checkpoint.
 * Nothing is checked or mended on the way, so that the export shows whatever is wrong in the store.
 */
export async function* exportLines(store: Store<Tables>): AsyncGenerator<string[]> {
  // One statement, so that the checkpoint and the end belong together while payments go on.
  const head = await store.read((db) =>
    db
      .selectNoFrom((query) => [
        query.selectFrom('ledger_head').select('checkpoint').limit(1).as('checkpoint'),
        query.selectFrom('ledger_receipts').select('seq').orderBy('seq', 'desc').limit(1).as('end'),
      ])
      .executeTakeFirstOrThrow(),
  );
  const end = head.end ?? 0;
  for (let after = 0; after < end;) {
    const rows = await store.read((db) =>
      db
        .selectFrom('ledger_receipts')
        .selectAll()
        .where('seq', '>', after)
        .where('seq', '<=', end)
        .orderBy('seq')
        .limit(PAGE)
        .execute(),
    );
    yield rows.map(
      ({ body, hash }) => `${body.slice(0, -1)},"hash":${JSON.stringify(hash)}${body.slice(-1)}`,
    );
    after = rows.at(-1)?.seq ?? end;
  }
  if (head.checkpoint !== null) yield [head.checkpoint];
}
