import { existsSync } from 'node:fs';
import { DriftgateError } from '../../base/error.js';
import { loadConfig } from '../../config/load.js';
import { Ledger } from '../../ledger/ledger.js';
import { locationOf, signerOf } from '../../ledger/settings.js';

export interface LedgerFlags {
  readonly config?: string;
  readonly json?: boolean;
}

/** `mustExist` is for commands to which a new, empty ledger would give a wrong answer. */
export async function withLedger<Result>(
  flags: LedgerFlags,
  use: (ledger: Ledger) => Promise<Result>,
  { mustExist = false } = {},
): Promise<Result> {
  const config = await loadConfig({ file: flags.config });
  const location = await locationOf(config, process.env);
  if ('sqlitePath' in location && !existsSync(location.sqlitePath)) {
    const hasGate = config.mandates ?? [...config.assets.values()].some(({ mandates }) => mandates);
    if (!hasGate) {
      const lack = config.file ? `${config.file} has no "mandates" key` : 'there is no driftgate.yaml here';
      throw new DriftgateError('input', `${lack}; name the service's config with --config`);
    }
    if (mustExist) throw new DriftgateError('input', `${location.sqlitePath}: there is no ledger`);
  }
  const ledger = new Ledger({ location, clock: Date.now, signer: () => signerOf(config) });
  try {
    return await use(ledger);
  } finally {
    await ledger.close();
  }
}
