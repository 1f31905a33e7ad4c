import type { Command } from 'commander';
import { untilSignalled } from '../service/signals.js';

export function register(program: Command): void {
  const demo = program.command('demo').description('the whole story on one machine');

  demo
    .command('server')
    .description("run only the demo's MCP server, with its page for editing descriptions")
    .option('--listen <host:port>', 'where to listen', '127.0.0.1:8080')
    .action(async ({ listen }: { listen: string }) => {
      const { startDemoServer } = await import('../../demo/server/start.js');
      const server = await startDemoServer(listen);
      console.log(JSON.stringify({ msg: 'ready', listen: { demo: server.address } }));
      await untilSignalled();
      await server.close();
    });

  demo
    .command('tools')
    .description("print the demo server's tools as a saved list")
    .action(async () => {
      const { demoTools } = await import('../../demo/server/tools.js');
      console.log(JSON.stringify({ tools: demoTools().map(({ descriptor }) => descriptor) }, null, 2));
    });
}
