import type { AssetSettings, Config } from '../config/config.js';
import { Recorder } from '../evidence/recorder.js';
import type { AssetServices } from './asset-services.js';
import type { Asset } from './asset.js';
import { Quarantine } from './quarantine.js';

/** No asset id has a space, so this is nobody's. */
export const UNKNOWN_ASSET = '(unknown asset)';

/** The top level's policy. But a misspelt route must not be a way round some other asset's mandates. */
export function policyForUnknown({ topLevel, assets }: Config): AssetSettings {
  const policy = { ...topLevel, lock: undefined, a2d: undefined };
  policy.decision = { ...topLevel.decision, source: 'cache' };
  const guardsPayments = [...assets.values()].some(({ mandates }) => mandates?.mode === 'enforce');
  if (!guardsPayments) return policy;
  return { ...policy, mode: 'enforce', failOpen: { ...policy.failOpen, onSpecUnavailable: false } };
}

/** What a route gets whose asset is not in the config. Only evidence repeats the name that the route gave. */
export function unknownAsset(name: string, policy: () => AssetSettings, services: AssetServices): Asset {
  const { instanceId, clock } = services;
  return {
    id: UNKNOWN_ASSET,
    get policy() {
      return policy();
    },
    pins: undefined,
    pdp: undefined,
    auditor: undefined,
    quarantine: new Quarantine(clock),
    evidence: new Recorder(
      {
        label: UNKNOWN_ASSET,
        circumstances: () => ({
          assetId: name,
          source: 'cache',
          assetVersion: undefined,
          pinsDigest: undefined,
          instanceId,
        }),
        logsLocally: () => policy().evidence.logLocally,
        forward: () => undefined,
      },
      services,
    ),
    onChange: () => () => undefined,
  };
}
