import { Option, type Command } from 'commander';
import type { DiffOptions } from '../review/diff.js';
import { addSeenOption, addSourceOptions } from '../review/options.js';

export function register(program: Command): void {
  addSeenOption(addSourceOptions(program.command('diff')))
    .description('Show how a server differs from its pins; exit 1 on drift')
    .addOption(new Option('--markdown', 'print Markdown for a pull request').conflicts('json'))
    .action(async (source: string[], options: DiffOptions) => {
      const { diff } = await import('../review/diff.js');
      await diff(source, options);
    });
}
