import { lock } from 'proper-lockfile';
import { DriftgateError } from '../base/error.js';
import type { Approvals, Marked } from '../drift/pin-set.js';
import { fileError, systemCodeOf } from '../files/file-error.js';
import { writeAtomically } from '../files/write.js';
import { readLockFile, serialiseLock, type Lock } from './lock-file.js';

/** The guard of a process that was killed is taken over after this long. */
const STALE_MS = 15_000;
const RETRIES = { retries: 400, factor: 1, minTimeout: 50, randomize: true };

/** Reads, changes and writes a lock file while other processes wait, so that no approval is lost. */
export async function updateLockFile(
  path: string,
  change: (current: Lock) => Approvals & Marked,
): Promise<void> {
  const release = await lock(path, { stale: STALE_MS, retries: 0 })
    .catch((caught: unknown) => {
      if (systemCodeOf(caught) !== 'ELOCKED') throw caught;
      return lock(path, { stale: STALE_MS, retries: RETRIES });
    })
    .catch((caught: unknown) => {
      if (systemCodeOf(caught) !== 'ELOCKED') throw fileError(path, 'write', caught);
      throw new DriftgateError('conflict', `${path}: another driftgate is still changing it`);
    });
  try {
    const current = await readLockFile(path);
    const next = change(current);
    if (next !== current) await writeAtomically(path, serialiseLock({ ...current, ...next }));
  } finally {
    await release();
  }
}
