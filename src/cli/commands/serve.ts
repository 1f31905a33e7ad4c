import type { Command } from 'commander';
import { fitHeapToService } from '../service/heap.js';

export function register(program: Command): void {
  program
    .command('serve')
    .description('run the filter for Envoy, and the mandate gate')
    .option('--config <file>', 'by default driftgate.yaml, if there is one')
    .action(async ({ config: file }: { config?: string }) => {
      fitHeapToService();
      const { untilSignalled } = await import('../service/signals.js');
      const { createLog } = await import('../service/log.js');
      const { startService } = await import('../service/start.js');
      const log = createLog();
      const service = await startService({ config: { file }, log });
      const signalled = untilSignalled();
      log.info({ listen: service.listen }, 'ready');
      log.info({ signal: await signalled }, 'stopping');
      await service.close();
    });
}
