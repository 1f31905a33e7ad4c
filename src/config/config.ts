import type { MandatePolicy } from './mandates.js';
import type { Policy } from './policy.js';
import type { AssetKeys, ConfigKeys } from './schema.js';
import type { SecretRef } from './secret.js';

export const DEFAULT_CONFIG_FILE = 'driftgate.yaml';
export const DEFAULT_LOCK_FILE = 'driftgate.lock.json';

export interface A2dSettings {
  /** `{baseUrl}{pinPathPrefix}/api/platform/{assetId}/mcp` */
  readonly url: string;
  readonly assetId: string;
  readonly apiKey: SecretRef;
  readonly refreshIntervalSec: number;
  readonly pdpTimeoutMs: number;
}

/** One asset's keys, merged over the top level's. It has `lock` or `a2d` or neither, never both. */
export interface AssetSettings extends Policy {
  readonly id: string;
  readonly lock: string | undefined;
  readonly a2d: A2dSettings | undefined;
  readonly decision: Policy['decision'] & { readonly hybridSampleRate: number };
  readonly evidence: AssetKeys['evidence'];
  readonly mandates: MandatePolicy | undefined;
  readonly routes: readonly string[];
}

/** driftgate.yaml with its defaults filled in. Every path is absolute. */
export interface Config extends Pick<
  ConfigKeys,
  'stateDir' | 'listen' | 'tls' | 'limits' | 'gate' | 'mandates'
> {
  readonly file?: string;
  /** The file's, from before it was read. */
  readonly stamp?: string;
  readonly adminToken: SecretRef;
  /** For routes that name no asset. Its id is `a2d.assetId`, or `default`. */
  readonly topLevel: AssetSettings;
  /** Those under `assets`, and the top-level one if it has a source of pins. */
  readonly assets: ReadonlyMap<string, AssetSettings>;
  /** Each lock file once, with the asset that it belongs to. Others may use it too. */
  readonly lockOwners: ReadonlyMap<string, AssetSettings>;
}

export function largestMessageBytes({ topLevel, assets }: Config): number {
  return Math.max(...[topLevel, ...assets.values()].map(({ limits }) => limits.maxMessageBytes));
}
