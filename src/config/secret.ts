import { resolve } from 'node:path';
import { DriftgateError } from '../base/error.js';
import { readText } from '../files/read.js';

/** Where a key or token is kept. The config never holds one. */
export type SecretRef = { readonly file: string } | { readonly env: string; readonly optional?: boolean };

export type Environment = Readonly<Record<string, string | undefined>>;

export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const MAX_SECRET_BYTES = 16_384;

/** A variable that the config names must be set; the default one may be absent. */
export function secretRef(
  keys: { env?: string; file?: string },
  defaultEnv: string,
  folder: string,
): SecretRef {
  if (keys.file !== undefined) return { file: resolve(folder, keys.file) };
  return { env: keys.env ?? defaultEnv, optional: keys.env === undefined };
}

/** What is not a name may be the secret itself, in the wrong place. */
function describeVariable(name: string): string {
  return VARIABLE_NAME.test(name)
    ? `the environment variable ${name}`
    : 'an environment variable whose name looks like a value (check tokenEnv, storeEnv and --store-env)';
}

/** A bearer secret, without the newline that editors and `echo` add. */
export async function readSecret(ref: SecretRef, env: Environment): Promise<string | undefined> {
  const secret = ('file' in ref ? await readText(ref.file, MAX_SECRET_BYTES) : env[ref.env])?.trim();
  const where = 'file' in ref ? ref.file : describeVariable(ref.env);
  if (!secret) {
    if ('env' in ref && ref.optional) return undefined;
    throw new DriftgateError('input', `${where} is ${secret === undefined ? 'not set' : 'empty'}`);
  }
  // A library that is handed a bad header value quotes it in its error.
  if (!/^[ -~]+$/.test(secret)) throw new DriftgateError('input', `${where} must hold one line of ASCII`);
  return secret;
}
