import { readdirSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { DriftgateError } from '../base/error.js';
import { printableLine } from '../base/printable.js';
import { VERSION } from '../base/version.js';
import { EXIT_COULD_NOT_RUN } from './exit-code.js';

/** Each file in commands/ is one command of that name. */
interface CommandModule {
  register(program: Command): void;
}

const COMMANDS = new URL('commands/', import.meta.url);

/** They may hold a secret, as when a header with a token was left unquoted. */
const withoutStrayWords = (error: string) =>
  error.replace(/^(error: too many arguments.*? but got \d+):.*/s, '$1. Quote a value that has spaces.\n');

export async function run(args: string[]): Promise<void> {
  const program = new Command('driftgate')
    .description('Holds agents to the MCP tools and payment mandates that were approved.')
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(withoutStrayWords(text)) })
    .exitOverride();

  // Loading only the command that was asked for keeps start-up short.
  const files = readdirSync(COMMANDS).filter((file) => file.endsWith('.js'));
  const asked = files.filter((file) => file === `${args[0] ?? ''}.js`);
  for (const file of asked.length > 0 ? asked : files) {
    ((await import(new URL(file, COMMANDS).href)) as CommandModule).register(program);
  }

  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (caught) {
    if (caught instanceof CommanderError && caught.exitCode === 0) return;
    if (caught instanceof DriftgateError) console.error(`driftgate: ${printableLine(caught.message)}`);
    else if (!(caught instanceof CommanderError)) console.error(caught);
    process.exitCode = EXIT_COULD_NOT_RUN;
  }
}
