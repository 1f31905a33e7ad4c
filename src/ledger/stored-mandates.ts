import { randomUUID } from 'node:crypto';
import { canonicalJson } from '../base/canonical.js';
import { DriftgateError } from '../base/error.js';
import type { JsonObject } from '../base/json.js';
import { amountToJson } from '../mandate/inline/money.js';
import { MANDATE_ID, mandateToJson, type StoredMandate } from '../mandate/inline/stored-mandate.js';
import { Accounts } from './accounts.js';
import type { Chain } from './chain.js';
import { callerKey, mandateOfRow } from './holdings.js';
import type { Db } from './tables.js';

export interface Added {
  readonly id: string;
  /** False when it was there already. */
  readonly added: boolean;
  readonly revoked: boolean;
}

export async function addMandate(db: Db, chain: Chain, mandate: StoredMandate, by: string): Promise<Added> {
  const { id } = mandate;
  const json = mandateToJson(mandate);
  const body = canonicalJson(json);
  const known = await db.selectFrom('ledger_mandates').selectAll().where('id', '=', id).executeTakeFirst();
  if (known?.body === body) return { id, added: false, revoked: known.revoked_at !== null };
  if (known) {
    throw new DriftgateError(
      'conflict',
      `mandate ${id} exists with other terms, and a mandate never changes`,
    );
  }
  await db
    .insertInto('ledger_mandates')
    .values({ id, caller: callerKey(mandate.caller), body, added_at: chain.now })
    .execute();
  chain.append('add', { mandate: id, caller: mandate.caller, terms: json, by });
  chain.mandatesVersion = randomUUID();
  return { id, added: true, revoked: false };
}

export type Selection = { readonly id: string } | { readonly caller: string };

/** The ids that it revoked, without those that already were. Undefined when the selection names nothing. */
export async function revokeMandates(
  db: Db,
  chain: Chain,
  selection: Selection,
  by: string,
): Promise<string[] | undefined> {
  if ('id' in selection && !MANDATE_ID.test(selection.id)) return undefined;
  const [column, value] =
    'id' in selection ? (['id', selection.id] as const) : (['caller', callerKey(selection.caller)] as const);
  const rows = await db.selectFrom('ledger_mandates').selectAll().where(column, '=', value).execute();
  if (rows.length === 0) return undefined;
  await db
    .updateTable('ledger_mandates')
    .set({ revoked_at: chain.now })
    .where(column, '=', value)
    .where('revoked_at', 'is', null)
    .execute();
  const revoked = rows.filter((row) => row.revoked_at === null).sort((a, b) => (a.id < b.id ? -1 : 1));
  for (const row of revoked)
    chain.append('revoke', { mandate: row.id, caller: mandateOfRow(row).caller, by });
  chain.mandatesVersion = randomUUID();
  return revoked.map(({ id }) => id);
}

/** A mandate's terms, with what is left of it. A limit that it doesn't have is null. */
export type Standing = JsonObject & {
  id: string;
  caller: string;
  currency: string;
  status: 'active' | 'pending' | 'expired' | 'revoked';
  spent_minor: number | string;
  count: number;
  remaining_minor: number | string | null;
  remaining_count: number | null;
};

export async function listMandates(db: Db, now: number, caller?: string): Promise<Standing[]> {
  const all = db.selectFrom('ledger_mandates').selectAll().orderBy('added_at').orderBy('id');
  const rows = await (caller === undefined ? all : all.where('caller', '=', callerKey(caller))).execute();
  const accounts = new Accounts(db, now);
  await accounts.load(rows.map(({ id }) => id));

  const second = Math.floor(now / 1000);
  const standings: Standing[] = [];
  for (const row of rows) {
    const mandate = mandateOfRow(row);
    const { id, currency, budget_minor: budget, max_count: maxCount } = mandate;
    const account = await accounts.of(id, 'real');
    await account.age(mandate);
    const inTime =
      second < mandate.valid_from ? 'pending' : second > mandate.valid_until ? 'expired' : 'active';
    standings.push({
      ...mandateToJson(mandate),
      ...{ id, caller: mandate.caller, currency },
      status: row.revoked_at === null ? inTime : 'revoked',
      spent_minor: amountToJson(account.spent),
      count: account.count,
      remaining_minor: budget === undefined ? null : amountToJson(budget - account.spent),
      remaining_count: maxCount === undefined ? null : maxCount - account.count,
    });
  }
  return standings;
}
