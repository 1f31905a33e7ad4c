import { unescape } from 'node:querystring';
import { DriftgateError } from '../base/error.js';
import type { HttpTarget, Target } from './transport.js';

export interface HeaderOptions {
  /** Each `Name: value`. */
  readonly header?: readonly string[];
  /** Each `Name=VARIABLE`. */
  readonly headerEnv?: readonly string[];
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~\x80-\xff]*$/;
const SECRET_FLAG = /key|token|secret|pass|auth|credential|header/i;
const SHORTEST_SECRET = 4;
const MAX_SHOWN = 700;

/** Errors never quote what was typed, which may be a secret in the wrong place. */
export function httpTarget(address: string, options: HeaderOptions, env: NodeJS.ProcessEnv): HttpTarget {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new DriftgateError('input', 'the source is not a valid http or https URL');
  }
  const headers = new Map<string, string>();
  if (url.username || url.password) {
    const credentials = unescape(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(credentials).toString('base64')}`);
    url.username = url.password = '';
  }
  const set = (name: string, value: string) => {
    if (!HEADER_VALUE.test(value.trim())) {
      throw new DriftgateError('input', `the value for ${name} has a character that no header may hold`);
    }
    headers.set(name.toLowerCase(), value.trim());
  };
  for (const header of options.header ?? []) {
    const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(header) ?? [];
    if (!HEADER_NAME.test(name)) throw new DriftgateError('input', '--header takes "Name: value"');
    set(name, value);
  }
  for (const header of options.headerEnv ?? []) {
    const [, name = '', variable = ''] = /^([^:=]*)[:=] *(\w+)$/.exec(header) ?? [];
    if (!HEADER_NAME.test(name)) {
      throw new DriftgateError('input', '--header-env takes Name=VARIABLE, such as Authorization=MCP_AUTH');
    }
    const value = Object.hasOwn(env, variable) ? env[variable] : undefined;
    if (!value) {
      const which = /^[A-Z_]+\d?$/.test(variable) ? variable : 'its variable';
      throw new DriftgateError('input', `--header-env ${name}: ${which} is not set, or is empty`);
    }
    set(name, value);
  }
  return { url: url.href, headers: Object.fromEntries(headers) };
}

/** Without a URL's query or a command's arguments, where secrets live. */
export function targetName(target: Target): string {
  if ('command' in target) return target.command[0];
  const { origin, pathname } = new URL(target.url);
  return origin + pathname;
}

/** The values of flags such as `--api-key KEY` and `--token=TOKEN`, and the passwords in URLs. */
function secretArguments(words: readonly string[]): string[] {
  return words.flatMap((word, index) => {
    const [, flag = '', value = words[index + 1]] = /^(-[\w-]+|\w+(?==))(?:=(.*))?$/s.exec(word) ?? [];
    return (SECRET_FLAG.test(flag) ? value : URL.parse(word)?.password) ?? [];
  });
}

function secretsOf(target: Target): string[] {
  const values =
    'command' in target
      ? secretArguments(target.command)
      : [...Object.values(target.headers ?? {}), ...new URL(target.url).searchParams.values()];
  return values
    .flatMap((value) => [value, value.slice(value.indexOf(' ') + 1)])
    .filter((secret) => secret.length >= SHORTEST_SECRET);
}

/** Names the server in an error, and takes out the credentials that a server may quote back. */
export function describeFailure(target: Target, caught: unknown): unknown {
  if (!(caught instanceof DriftgateError)) return caught;
  const cause = secretsOf(target).reduce((text, secret) => text.replaceAll(secret, '***'), caught.message);
  const shown = cause.length > MAX_SHOWN ? `${cause.slice(0, MAX_SHOWN)}…` : cause;
  return new DriftgateError(caught.code, `${targetName(target)}: ${shown}`);
}
