import { Option, type Command } from 'commander';
import type { DemoOptions } from '../../demo/run.js';
import { untilSignalled } from '../service/signals.js';

export function register(program: Command): void {
  // Positional, so that `demo` and `demo server` each keep their own --listen.
  const demo = program
    .enablePositionalOptions()
    .command('demo')
    .description('the whole story on one machine: drift, review and payments, through a real Envoy')
    .option('--check', 'exit after the story; the default with no terminal')
    .addOption(
      new Option('--stay', 'keep running after the story; the default in a terminal').conflicts('check'),
    )
    .option('--listen <host:port>', 'where Envoy listens; port 0 picks a free one', '127.0.0.1:0')
    .action(async (options: DemoOptions) => (await import('../../demo/run.js')).runDemo(options));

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
