import type { Command } from 'commander';

export function register(program: Command): void {
  const config = program.command('config').description('check driftgate.yaml, or print its schema');

  config
    .command('check')
    .description('check the config and its lock files, offline')
    .argument('[file]', 'the same as --config')
    .option('--config <file>', 'by default driftgate.yaml')
    .option('--json', 'print the result as JSON')
    .action(async (file: string | undefined, options: { config?: string; json?: boolean }) => {
      const { checkConfig } = await import('../service/check-config.js');
      await checkConfig(file ?? options.config, options);
    });

  config
    .command('schema')
    .description('print the JSON Schema of driftgate.yaml, for editors')
    .action(async () => {
      const { editorSchema } = await import('../../config/schema.js');
      console.log(JSON.stringify(editorSchema(), null, 2));
    });
}
