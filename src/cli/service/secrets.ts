import type { Config } from '../../config/config.js';
import { readSecret, type Environment, type SecretRef } from '../../config/secret.js';

/** Each registry key that the config names, once. */
export function apiKeysOf({ assets }: Config): SecretRef[] {
  const keys = [...assets.values()].flatMap(({ a2d }) => a2d?.apiKey ?? []);
  return [...new Map(keys.map((key) => [JSON.stringify(key), key])).values()];
}

export function gateTokenOf({ gate: { tokenEnv, tokenFile } }: Config): SecretRef | undefined {
  if (tokenFile !== undefined) return { file: tokenFile };
  return tokenEnv === undefined ? undefined : { env: tokenEnv };
}

/** Rejects when a secret that the config names is missing, before anything is started. */
export async function readSecrets(config: Config, env: Environment) {
  for (const key of apiKeysOf(config)) await readSecret(key, env);
  const gateToken = gateTokenOf(config);
  return {
    adminToken: await readSecret(config.adminToken, env),
    gateToken: gateToken && (await readSecret(gateToken, env)),
  };
}
