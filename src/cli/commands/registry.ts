import type { Command } from 'commander';
import type { ImportOptions, TokenOptions } from '../registry/manage.js';
import type { ServeOptions, StoreOptions } from '../registry/serve.js';
import { collect } from '../review/options.js';

const manage = () => import('../registry/manage.js');

function registerTokens(token: Command): void {
  token
    .command('add <name>')
    .description("make a reviewer's token, or a gateway's key, and print it once")
    .option('--gateway', "a key that reads specs and posts evidence, and can't approve")
    .option('--asset <id>', 'limit a gateway key to one asset')
    .action(async (name: string, _, command: Command) =>
      (await manage()).addToken(name, command.optsWithGlobals<TokenOptions>()),
    );
  token
    .command('list')
    .description('list tokens and keys')
    .option('--json', 'print JSON')
    .action(async (_, command: Command) => (await manage()).listTokens(command.optsWithGlobals()));
  token
    .command('revoke <name>')
    .description('end a token or key, and its sessions, at once')
    .action(async (name: string, _, command: Command) =>
      (await manage()).revokeToken(name, command.optsWithGlobals<StoreOptions>()),
    );
}

export function register(program: Command): void {
  const registry = program
    .command('registry')
    .description('run the A²D-compatible registry and its review console')
    .configureHelp({ showGlobalOptions: true })
    .option('--state-dir <folder>', 'for the SQLite store and the first secrets', '.driftgate')
    .option('--store-env <variable>', 'holds a postgres:// URL, to use in place of SQLite')
    .option('--listen <host:port>', 'where to listen', '127.0.0.1:8081')
    .option('--token-file <file>', 'the first reviewer token (default: admin.token in the state folder)')
    .option('--gateway-key-file <file>', 'the first gateway key (default: gateway.key in the state folder)')
    .option(
      '--seed <asset=lock>',
      "create an asset from a lock file, if it doesn't exist; repeatable",
      collect,
    )
    .option('--keep-events <count>', 'how many evidence events to keep (default: 250000)')
    .action(async (options: ServeOptions) => (await import('../registry/serve.js')).serveRegistry(options));

  registerTokens(registry.command('token').description('manage reviewer tokens and gateway keys'));

  registry
    .command('import <asset> <lock>')
    .description('create an asset from a lock file')
    .option('--replace', 'if the asset exists, add a version that approves just what the file holds')
    .option('--json', 'print JSON')
    .action(async (asset: string, lock: string, _, command: Command) =>
      (await manage()).importLock(asset, lock, command.optsWithGlobals<ImportOptions>()),
    );
  registry
    .command('export <asset>')
    .description("print an asset's approvals as a lock file")
    .action(async (asset: string, _, command: Command) =>
      (await manage()).exportLock(asset, command.optsWithGlobals<StoreOptions>()),
    );
}
