import { stat, utimes } from 'node:fs/promises';
import { z } from 'zod';
import { PinSet } from '../../drift/pin-set.js';
import { readState, writeState } from '../../files/state-file.js';
import { approvalsSchema } from './replies.js';

const LKG_VERSION = 1;

const lkgSchema = z.object({
  etag: z.string().optional(),
  bodyDigest: z.string(),
  assetVersion: z.string().optional(),
  approvals: approvalsSchema,
});

/** A spec, with what tells whether the next reply is the same one. */
export interface KnownSpec {
  readonly pins: PinSet;
  readonly etag: string | undefined;
  readonly bodyDigest: string;
}

/** The file's time is when the registry last confirmed it, so an unchanged spec is never written again. */
export async function readLastKnownGood(
  path: string,
): Promise<{ spec: KnownSpec; confirmedAt: number } | undefined> {
  const saved = await readState(path, LKG_VERSION, lkgSchema);
  if (!saved) return undefined;
  const { etag, bodyDigest, assetVersion, approvals } = saved;
  const spec = { pins: new PinSet(approvals, assetVersion), etag, bodyDigest };
  return { spec, confirmedAt: (await stat(path)).mtimeMs };
}

export async function writeLastKnownGood(path: string, { pins, etag, bodyDigest }: KnownSpec): Promise<void> {
  await writeState(path, LKG_VERSION, {
    etag,
    bodyDigest,
    assetVersion: pins.version,
    approvals: pins.approvals,
  });
}

export async function confirmLastKnownGood(path: string, at: number): Promise<void> {
  await utimes(path, at / 1000, at / 1000);
}
