import type { Command } from 'commander';
import { addChainOptions } from './chain-options.js';
import type { AddFlags, ListFlags } from './stored-actions.js';
import type { LedgerFlags } from './with-ledger.js';

const actions = () => import('./stored-actions.js');

export function ledgerCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option('--config <file>', "the service's config (default: driftgate.yaml)")
    .option('--json', 'print the result as JSON');
}

export function registerStored(mandate: Command): void {
  addChainOptions(ledgerCommand(mandate, 'add', 'store a mandate; adding it again changes nothing'))
    .argument('<file>', 'the mandate as JSON, or with --trust an AP2 chain; - is stdin')
    .action(async (file: string, flags: AddFlags) => (await actions()).runAdd(file, flags));

  ledgerCommand(mandate, 'list', 'list the stored mandates, with what is left of each')
    .option('--caller <name>', "only this caller's")
    .action(async (flags: ListFlags) => (await actions()).runList(flags));

  ledgerCommand(mandate, 'revoke', "end a mandate, or all of a caller's, from the next call on")
    .argument('[id]', "the mandate's id")
    .option('--caller <name>', "revoke all of this caller's")
    .action(async (id: string | undefined, flags: ListFlags) => (await actions()).runRevoke(id, flags));

  ledgerCommand(mandate, 'release', 'return the reservation of a call that moved no money')
    .argument('<id>', 'the "seq" of its ALLOW receipt, from "audit export"')
    .action(async (id: string, flags: LedgerFlags) => (await actions()).runRelease(id, flags));
}
