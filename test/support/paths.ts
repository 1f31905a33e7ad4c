import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

export const projectPath = (...parts) => join(root, ...parts);
export const sharedPath = (...parts) => join(root, '..', 'shared', ...parts);

const scratchFolders = [];

/** A new empty folder, removed when the test file, or the process, ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'driftgate-'));
  scratchFolders.push(folder);
  return folder;
}

function removeScratchFolders() {
  for (const folder of scratchFolders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

if (typeof afterAll === 'function') afterAll(removeScratchFolders);
else process.on('exit', removeScratchFolders);
