import { DriftgateError } from '../../base/error.js';
import { within } from '../../files/file-error.js';
import { readBytes, sourceName } from '../../files/read.js';
import { MAX_MANDATE_BYTES, parseStoredMandate } from '../../mandate/inline/stored-mandate.js';
import { parseInput } from '../../mandate/parse-input.js';
import { table } from '../table.js';
import type { AddChainOptions } from './chain-options.js';
import { print } from './print.js';
import { withLedger, type LedgerFlags } from './with-ledger.js';

export type AddFlags = LedgerFlags & AddChainOptions;

export interface ListFlags extends LedgerFlags {
  readonly caller?: string;
}

const BY = 'cli';

/** Undefined for a chain that is not valid, which has then been reported. */
async function readDocument(file: string, { trust, ...flags }: AddFlags): Promise<unknown> {
  if (trust !== undefined)
    return (await import('./chain.js')).mandateFromChainFile(file, { ...flags, trust });
  const bytes = await readBytes(file, MAX_MANDATE_BYTES);
  // How every JWT begins.
  if (bytes.toString('latin1', 0, 3) === 'eyJ') {
    throw new DriftgateError(
      'input',
      `${sourceName(file)}: an AP2 chain needs its issuer's keys, in --trust`,
    );
  }
  return within(sourceName(file), () => parseInput(bytes));
}

export async function runAdd(file: string, flags: AddFlags): Promise<void> {
  const document = await readDocument(file, flags);
  if (document === undefined) return;
  const mandate = within(sourceName(file), () => parseStoredMandate(document));
  const result = await withLedger(flags, (ledger) => ledger.add(mandate, BY));
  if (!result.added)
    console.error(`Already stored${result.revoked ? ', and revoked' : ''}; nothing changed.`);
  print(result, flags, () => [result.id]);
}

export async function runList(flags: ListFlags): Promise<void> {
  const mandates = await withLedger(flags, (ledger) => ledger.list(flags.caller));
  print({ mandates }, flags, () =>
    table([
      ['ID', 'CALLER', 'STATUS', 'SPENT', 'LEFT', 'CURRENCY', 'CALLS', 'CALLS LEFT'],
      ...mandates.map((mandate) =>
        [
          mandate.id,
          mandate.caller,
          mandate.status,
          mandate.spent_minor,
          mandate.remaining_minor ?? 'no limit',
          mandate.currency,
          mandate.count,
          mandate.remaining_count ?? 'no limit',
        ].map(String),
      ),
    ]).split('\n'),
  );
}

export async function runRevoke(id: string | undefined, flags: ListFlags): Promise<void> {
  const { caller } = flags;
  const selection = caller === undefined ? id !== undefined && { id } : id === undefined && { caller };
  if (!selection) throw new DriftgateError('input', "give either a mandate's id or --caller");
  const revoked = await withLedger(flags, (ledger) => ledger.revoke(selection, BY), { mustExist: true });
  if (!revoked) {
    const what = id === undefined ? `for the caller ${JSON.stringify(caller)}` : JSON.stringify(id);
    throw new DriftgateError('input', `there is no mandate ${what}`);
  }
  print({ revoked }, flags, () =>
    revoked.length > 0 ? revoked.map((each) => `revoked ${each}`) : ['already revoked'],
  );
}

export async function runRelease(id: string, flags: LedgerFlags): Promise<void> {
  if (!/^[1-9]\d{0,14}$/.test(id)) {
    throw new DriftgateError('input', `${JSON.stringify(id)} is not the "seq" of an ALLOW receipt`);
  }
  const released = await withLedger(flags, (ledger) => ledger.release(Number(id), BY), { mustExist: true });
  if (!released) {
    throw new DriftgateError('input', `receipt ${id} holds no reservation: it made none, or was released`);
  }
  print(released, flags, () => [
    `returned ${released.amount_minor} to ${released.mandate}, in receipt ${released.seq}`,
  ]);
}
