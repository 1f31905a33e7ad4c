import type { Command } from 'commander';
import { addLockOptions, addNamingOptions } from '../review/options.js';
import type { WithdrawOptions } from '../review/withdraw.js';

export function register(program: Command): void {
  addLockOptions(addNamingOptions(program.command('withdraw'), 'withdraw'))
    .description('take approvals, or old variants, out of the lock file')
    .option('--old', 'keep the newest variant of each name, and withdraw the others')
    .action(async (options: WithdrawOptions) => {
      const { withdraw } = await import('../review/withdraw.js');
      await withdraw(options);
    });
}
