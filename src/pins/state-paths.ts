import { join } from 'node:path';
import { sha256 } from '../base/sha256.js';
import type { AssetSettings } from '../config/config.js';

const shortHash = (text: string) => sha256(text).slice(0, 12);

/** Where an asset's pins come from. */
export function originOf({ lock, a2d }: AssetSettings): string | undefined {
  return lock ?? a2d?.url;
}

/**
 * An asset's files under `stateDir`. Those that depend on the pins are named after their origin, so that an id
 * that is pointed at another registry or lock file doesn't start with what was true of the old one.
 */
export function statePaths(stateDir: string, settings: AssetSettings) {
  const readable = settings.id.replace(/[^\w-]/g, '_').slice(0, 40);
  const folder = join(stateDir, 'assets', `${readable}-${shortHash(settings.id)}`);
  const origin = shortHash(originOf(settings) ?? '');
  return {
    lastKnownGood: join(folder, `spec-${origin}.json`),
    quarantine: join(folder, `quarantine-${origin}.json`),
    spool: join(folder, 'spool'),
  };
}
