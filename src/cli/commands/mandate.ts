import type { Command } from 'commander';
import { registerStored } from '../mandate/stored.js';
import { registerVerify } from '../mandate/chain-options.js';

const JSON_HELP = 'print the result as JSON';
const stateless = () => import('../mandate/stateless.js');

export function register(program: Command): void {
  const mandate = program
    .command('mandate')
    .description('check payments against a mandate, and manage mandates');

  mandate
    .command('check')
    .description('judge one action; exits 1 on DENY')
    .argument('[file]', 'JSON with "mandate" and "action"; - is stdin', '-')
    .option('--json', JSON_HELP)
    .action(async (file: string, options: object) => (await stateless()).runCheck(file, options));

  mandate
    .command('session')
    .description('judge a list of actions; exits 1 if any is denied')
    .argument('[file]', 'JSON with "mandate" and "actions"; - is stdin', '-')
    .option('--save <file>', 'write the input and the result to a new file, for "mandate replay"')
    .option('--json', JSON_HELP)
    .action(async (file: string, options: object) => (await stateless()).runSession(file, options));

  mandate
    .command('explain')
    .description('list the rules, in the order in which they are tried')
    .argument('[file]', 'not read: this tool has no arguments')
    .option('--json', JSON_HELP)
    .action(async (_file: unknown, options: object) => (await stateless()).runExplain(options));

  mandate
    .command('replay')
    .description('check a saved session against its fingerprint and chain; exits 1 if it was altered')
    .argument('[file]', 'JSON with "mandate", "actions" and the result; - is stdin', '-')
    .option('--chain <hex>', 'the chain that the session must have')
    .option('--fingerprint <hex>', 'the fingerprint that the session must have')
    .option('--json', JSON_HELP)
    .action(async (file: string, options: object) => (await stateless()).runReplay(file, options));

  registerVerify(mandate);

  mandate
    .command('stdio')
    .description('serve drift_check, drift_session and drift_explain as an MCP server on stdin and stdout')
    .action(async () => {
      const { serveMcpOverStdio } = await import('../../api/gate/mcp-stdio.js');
      await serveMcpOverStdio(process.stdin, process.stdout);
    });

  registerStored(mandate);
}
