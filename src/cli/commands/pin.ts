import type { Command } from 'commander';
import { addSourceOptions, type SourceOptions } from '../review/options.js';

export function register(program: Command): void {
  addSourceOptions(program.command('pin'))
    .description("write a new lock file with a server's tools, prompts and instructions")
    .action(async (source: string[], options: SourceOptions) => {
      const { pin } = await import('../review/pin.js');
      await pin(source, options);
    });
}
