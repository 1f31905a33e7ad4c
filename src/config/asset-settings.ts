import { resolve } from 'node:path';
import { isJsonObject, type JsonObject } from '../base/json.js';
import { invalid, validate, type Path, type Source } from '../files/validate.js';
import type { A2dSettings, AssetSettings } from './config.js';
import { mandatePolicyOf, type MandatesConfig } from './mandates.js';
import { assetIdSchema, assetSchema, type AssetKeys, type ConfigKeys } from './schema.js';
import { secretRef } from './secret.js';

const DEFAULT_ASSET_ID = 'default';

export interface Origin {
  readonly source: Source;
  /** What relative paths start from. */
  readonly folder: string;
}

interface TopLevel {
  readonly written: JsonObject;
  readonly mandates: MandatesConfig | undefined;
}

export function topLevelSettings(keys: ConfigKeys, origin: Origin): AssetSettings {
  const { assetId } = keys.a2d ?? {};
  refuseContradictions(keys, [], origin);
  // An `a2d` block with no id only lends its keys to the entries under `assets`.
  const a2d = assetId === undefined ? undefined : keys.a2d;
  const decision = keys.a2d && !a2d ? { ...keys.decision, source: undefined } : keys.decision;
  const own = { ...keys, a2d, decision, mandates: undefined, routes: [] };
  return settingsOf(assetId ?? DEFAULT_ASSET_ID, own, keys.mandates, [], origin);
}

/** Settings for one entry under `assets`. */
export function entrySettings(id: string, entry: unknown, top: TopLevel, origin: Origin): AssetSettings {
  const at = ['assets', id];
  validate(assetIdSchema, id, origin.source, at);
  const own = entry ?? {};
  const keys = validate(assetSchema, isJsonObject(own) ? merged(top.written, own) : own, origin.source, at);
  refuseContradictions(keys, at, origin);
  return settingsOf(id, keys, top.mandates, at, origin);
}

/** The top-level keys that an entry's own choices put out of force. */
function displacedBy(own: JsonObject): string[] {
  const ownKey = isJsonObject(own.a2d) && ('apiKeyEnv' in own.a2d || 'apiKeyFile' in own.a2d);
  return [
    'mandates',
    'a2d.assetId',
    'limits.maxHeldBytes',
    'limits.maxSpoolBytes',
    ...('lock' in own ? ['a2d', 'decision.source'] : []),
    ...('a2d' in own ? ['lock'] : []),
    ...(ownKey ? ['a2d.apiKeyEnv', 'a2d.apiKeyFile'] : []),
  ];
}

/** Blocks merge key by key. What is inside a block's key, such as an `onDrift` map, is replaced whole. */
function merged(top: JsonObject, own: JsonObject): JsonObject {
  const displaced = displacedBy(own);
  const result = { ...own };
  for (const [key, value] of Object.entries(top)) {
    if (!Object.hasOwn(assetSchema.shape, key) || displaced.includes(key)) continue;
    const override = own[key];
    if (isJsonObject(value) && (override === undefined || isJsonObject(override))) {
      const inherited = Object.entries(value).filter(([inner]) => !displaced.includes(`${key}.${inner}`));
      result[key] = { ...Object.fromEntries(inherited), ...override };
    } else if (override === undefined) result[key] = value;
  }
  return result;
}

function refuseContradictions(keys: Omit<AssetKeys, 'routes'>, at: Path, { source }: Origin): void {
  const { lock, a2d, decision } = keys;
  if (lock !== undefined && a2d) throw invalid(source, [...at, 'lock'], 'set either lock or a2d, not both');
  if (a2d?.apiKeyEnv !== undefined && a2d.apiKeyFile !== undefined) {
    throw invalid(source, [...at, 'a2d', 'apiKeyFile'], 'set either apiKeyEnv or apiKeyFile, not both');
  }
  if (!a2d && (decision.source ?? 'cache') !== 'cache') {
    throw invalid(source, [...at, 'decision', 'source'], 'needs an a2d block; with a lock file it is cache');
  }
}

function settingsOf(
  id: string,
  keys: AssetKeys,
  topMandates: MandatesConfig | undefined,
  at: Path,
  origin: Origin,
): AssetSettings {
  const { mode, lock, a2d, decision, enforce, failOpen, evidence, limits, routes } = keys;
  return {
    id,
    mode,
    lock: lock && resolve(origin.folder, lock),
    a2d: a2d && a2dSettings(a2d, a2d.assetId ?? id, at, origin),
    decision: { ...decision, source: decision.source ?? (a2d ? 'hybrid' : 'cache') },
    enforce,
    failOpen,
    evidence,
    limits: { maxMessageBytes: limits.maxMessageBytes, maxDepth: limits.maxDepth },
    mandates: mandatePolicyOf(topMandates, keys.mandates),
    routes,
  };
}

function a2dSettings(
  keys: NonNullable<AssetKeys['a2d']>,
  assetId: string,
  at: Path,
  { source, folder }: Origin,
): A2dSettings {
  if (keys.baseUrl === undefined) throw invalid(source, [...at, 'a2d', 'baseUrl'], 'is required');
  const base = new URL(keys.baseUrl);
  const prefix = `${base.pathname}/${keys.pinPathPrefix}`.split('/').filter(Boolean);
  return {
    url: [base.origin, ...prefix, 'api/platform', encodeURIComponent(assetId), 'mcp'].join('/'),
    assetId,
    apiKey: secretRef({ env: keys.apiKeyEnv, file: keys.apiKeyFile }, 'A2D_API_KEY', folder),
    refreshIntervalSec: keys.refreshIntervalSec,
    pdpTimeoutMs: keys.pdpTimeoutMs,
  };
}
