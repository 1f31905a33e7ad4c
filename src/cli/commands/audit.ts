import type { Command } from 'commander';
import type { SummaryFlags, VerifyFlags } from '../mandate/audit-actions.js';
import { ledgerCommand } from '../mandate/stored.js';
import type { LedgerFlags } from '../mandate/with-ledger.js';
import { collect } from '../review/options.js';

const actions = () => import('../mandate/audit-actions.js');

export function register(program: Command): void {
  const audit = program.command('audit').description("read and check the ledger's receipts");

  ledgerCommand(audit, 'export', 'print every receipt and then the signed checkpoint, as JSON lines').action(
    async (flags: LedgerFlags) => (await actions()).runExport(flags),
  );

  ledgerCommand(audit, 'verify', 'check the hash chain and its signatures; exits 1 if it is broken')
    .argument('[file]', 'an export to check in place of the store; - is stdin')
    .option(
      '--key <file>',
      "trusted public keys in PEM form (default: the config's); may be repeated",
      collect,
    )
    .option(
      '--log <file>',
      "a service's log, whose checkpoints must be in the chain; may be repeated",
      collect,
    )
    .action(async (file: string | undefined, flags: VerifyFlags) => (await actions()).runVerify(file, flags));

  ledgerCommand(
    audit,
    'summary',
    'count the decisions by tool and rule, with what shadow mode would have denied',
  )
    .option('--since <time>', 'an ISO 8601 date or time, such as 2030-01-31T12:00:00Z')
    .action(async (flags: SummaryFlags) => (await actions()).runSummary(flags));

  ledgerCommand(audit, 'key', 'print the public keys, for "audit verify --key"').action(
    async (flags: LedgerFlags) => (await actions()).runKey(flags),
  );

  ledgerCommand(audit, 'rotate-key', 'make a new signing key, and keep the old public key').action(
    async (flags: LedgerFlags) => (await actions()).runRotateKey(flags),
  );
}
