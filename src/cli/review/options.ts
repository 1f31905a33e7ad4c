import { InvalidArgumentError, type Command } from 'commander';
import type { HeaderOptions } from '../../client/target.js';

const MAX_TIMEOUT_SEC = 86_400;

export interface ServerOptions extends HeaderOptions {
  /** In seconds. */
  readonly timeout: number;
}

export interface LockOptions {
  readonly lock?: string;
  readonly config?: string;
  readonly asset?: string;
  readonly json?: boolean;
}

export interface SourceOptions extends ServerOptions, LockOptions {
  readonly seen?: boolean;
}

export interface NamingOptions {
  readonly tool?: readonly string[];
  readonly prompt?: readonly string[];
  /** A digest, or true without one. */
  readonly instructions?: string | true;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function seconds(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= MAX_TIMEOUT_SEC) return value;
  throw new InvalidArgumentError(`It must be a number of seconds, above 0 and up to ${MAX_TIMEOUT_SEC}.`);
}

export function addServerOptions(command: Command): Command {
  return command
    .option('--header <"Name: value">', 'send this header to the server (repeatable)', collect)
    .option('--header-env <Name=VARIABLE>', 'the same, with the value of an environment variable', collect)
    .option('--timeout <seconds>', 'how long to wait for each reply', seconds, 30);
}

export function addLockOptions(command: Command): Command {
  return command
    .option('--lock <file>', "the lock file (default: the asset's, or driftgate.lock.json)")
    .option('--config <file>', 'the service config (default: driftgate.yaml, if present)')
    .option('--asset <id>', 'which asset of the config')
    .option('--json', 'print the result as JSON');
}

export function addSourceOptions(command: Command): Command {
  command.argument(
    '[source...]',
    "a server's URL, a saved list (- for stdin), or -- and a stdio server's command",
  );
  return addServerOptions(addLockOptions(command));
}

export function addSeenOption(command: Command): Command {
  return command.option('--seen', 'in place of a source: the unapproved descriptors that the service saw');
}

export function addNamingOptions(command: Command, verb: string): Command {
  return command
    .option('--tool <NAME...>', `${verb} these tools, each NAME or NAME@DIGEST`)
    .option('--prompt <NAME...>', `${verb} these prompts, likewise`)
    .option('--instructions [DIGEST]', `${verb} the server's instructions`);
}
