import type { Command } from 'commander';
import type { StatusOptions } from '../service/show-status.js';

export function register(program: Command): void {
  program
    .command('status')
    .description("show each asset's mode, pins and quarantined tools, from a running service")
    .option('--config <file>', "the service's config, for its admin address")
    .option('--admin <host:port>', 'the admin address, instead')
    .option('--json', 'print the result as JSON')
    .action(async (options: StatusOptions) =>
      (await import('../service/show-status.js')).showStatus(options),
    );
}
