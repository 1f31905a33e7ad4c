import { createSecureContext } from 'node:tls';
import { DriftgateError, messageOf } from '../../base/error.js';
import type { Config } from '../../config/config.js';
import { readSecret, type Environment, type SecretRef } from '../../config/secret.js';
import { readBytes } from '../../files/read.js';

/** Each registry key that the config names, once. */
export function apiKeysOf({ assets }: Config): SecretRef[] {
  const keys = [...assets.values()].flatMap(({ a2d }) => a2d?.apiKey ?? []);
  return [...new Map(keys.map((key) => [JSON.stringify(key), key])).values()];
}

export function gateTokenOf({ gate: { tokenEnv, tokenFile } }: Config): SecretRef | undefined {
  if (tokenFile !== undefined) return { file: tokenFile };
  return tokenEnv === undefined ? undefined : { env: tokenEnv };
}

export async function readTls({ tls: { extproc: files } }: Config) {
  if (!files) return undefined;
  const cert = await readBytes(files.cert);
  const key = await readBytes(files.key);
  const clientCa = files.clientCa === undefined ? undefined : await readBytes(files.clientCa);
  try {
    createSecureContext({ cert, key });
  } catch (cause) {
    const message = `${files.cert} and ${files.key} are not a PEM certificate and its key: ${messageOf(cause)}`;
    throw new DriftgateError('input', message, { cause });
  }
  if (clientCa?.includes('-----BEGIN CERTIFICATE-----') === false) {
    throw new DriftgateError('input', `${String(files.clientCa)}: not a PEM certificate`);
  }
  return { cert, key, clientCa };
}

/** Rejects when a secret that the config names is missing, before anything is started. */
export async function readSecrets(config: Config, env: Environment) {
  for (const key of apiKeysOf(config)) await readSecret(key, env);
  const gateToken = gateTokenOf(config);
  return {
    adminToken: await readSecret(config.adminToken, env),
    gateToken: gateToken && (await readSecret(gateToken, env)),
    tls: await readTls(config),
  };
}
