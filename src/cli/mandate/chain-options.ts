import { InvalidArgumentError, type Command } from 'commander';
import { DriftgateError } from '../../base/error.js';
import type { Expected } from '../../mandate/ap2/bindings.js';

export interface ChainOptions extends Expected {
  readonly trust: string;
  readonly json?: boolean;
}

export interface AddChainOptions extends Partial<ChainOptions> {
  readonly caller?: string;
  readonly intent?: string[];
  readonly acceptDecoys?: boolean;
}

const TRUST_HELP = 'JWK Set of the issuer keys that you trust';

function addExpectations(command: Command): Command {
  return command
    .option('--audience <audience>', 'the aud that the last hop must name')
    .option('--nonce <nonce>', 'the nonce that the last hop must carry')
    .option('--checkout <hash>', 'the hash of the open checkout mandate that it must refer to');
}

function unixSeconds(text: string): number {
  if (!/^\d{1,11}$/.test(text)) throw new InvalidArgumentError('It must be a time in whole Unix seconds.');
  return Number(text);
}

export function registerVerify(mandate: Command): void {
  const command = mandate
    .command('verify')
    .description('verify an AP2 chain and print the mandate it grants; exits 1 if it is not valid')
    .argument('<file>', 'the chain, as SD-JWTs joined by ~~; - is stdin')
    .requiredOption('--trust <jwks>', TRUST_HELP)
    .option('--at <unix>', 'the time to judge it at (default: now)', unixSeconds);
  addExpectations(command)
    .option('--json', 'print the result as JSON')
    .action(async (file: string, options: ChainOptions) =>
      (await import('./chain.js')).runVerify(file, options),
    );
}

/** The options with which `mandate add` reads its file as an AP2 chain. */
export function addChainOptions(command: Command): Command {
  command
    .option('--trust <jwks>', `read the file as an AP2 chain; ${TRUST_HELP}`)
    .option('--caller <name>', 'the caller that may spend under the chain');
  return addExpectations(command)
    .option('--intent <intent...>', 'the intents that the chain may be used for (default: any)')
    .option('--accept-decoys', "take the chain's undisclosed digests for decoys, on its issuer's word")
    .hook('preAction', () => {
      const { trust, caller, audience, nonce, checkout, intent, acceptDecoys } =
        command.opts<AddChainOptions>();
      const given = caller ?? audience ?? nonce ?? checkout ?? intent ?? acceptDecoys;
      // Ignoring one would store another mandate than the operator meant.
      if (trust === undefined && given !== undefined) {
        throw new DriftgateError('input', 'the options for an AP2 chain need --trust');
      }
    });
}
