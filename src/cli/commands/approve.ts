import { Option, type Command } from 'commander';
import type { ApproveOptions } from '../review/approve.js';
import { addNamingOptions, addSeenOption, addSourceOptions, collect } from '../review/options.js';

export function register(program: Command): void {
  addSeenOption(addSourceOptions(addNamingOptions(program.command('approve'), 'approve')))
    .description('approve changes in the lock file; with no selection, asks about each')
    .addOption(
      new Option('--all', 'approve all that is new or changed; never removes a pin').conflicts('only'),
    )
    .option('--only <CLASS>', 'approve what has no change outside these classes (repeatable)', collect)
    .option('--expect <DIGEST>', 'refuse unless the whole source is still what diff showed')
    .option('--keep-old', 'add a variant and keep the earlier ones, for a rolling deploy')
    .action(async (source: string[], options: ApproveOptions) => {
      const { approve } = await import('../review/approve.js');
      await approve(source, options);
    });
}
