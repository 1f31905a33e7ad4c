import { Option, type Command } from 'commander';
import type { DiffOptions } from '../review/diff.js';
import { addNamingOptions, addSeenOption, addSourceOptions, collect } from '../review/options.js';

export function register(program: Command): void {
  addSeenOption(addSourceOptions(addNamingOptions(program.command('diff'), 'show only')))
    .description('show how a server differs from its pins; exits 1 on drift')
    .option('--only <CLASS>', 'show only what has no change outside these classes (repeatable)', collect)
    .addOption(new Option('--markdown', 'print Markdown for a pull request').conflicts('json'))
    .action(async (source: string[], options: DiffOptions) => {
      const { diff } = await import('../review/diff.js');
      await diff(source, options);
    });
}
