import { mkdir, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import type { Clock } from '../base/clock.js';
import { digestOf } from '../drift/descriptor.js';
import { nameOf, type Approvable, type Subject } from '../drift/review/compare.js';
import type { Finding } from '../evidence/finding.js';
import { writeAtomically } from '../files/write.js';
import {
  familyOf,
  fileNameOf,
  folderOf,
  MAX_AGE_MS,
  serialiseSighting,
  storedFiles,
  type StoredFile,
} from './unapproved-files.js';

export interface UnapprovedLimits {
  /** For each asset. */
  readonly files: number;
  readonly bytes: number;
  /** A tool that changes on every request must not push the others out. */
  readonly variantsOfAName: number;
  readonly bytesOfOne: number;
}

const LIMITS: UnapprovedLimits = {
  files: 5000,
  bytes: 32 * 2 ** 20,
  variantsOfAName: 8,
  bytesOfOne: 2 ** 20,
};
const MAX_WAITING_BYTES = 16 * 2 ** 20;
const MAX_REMEMBERED = 50_000;
/** How often a repeat renews a file's time. */
const RENEW_MS = 60_000;

interface Sighting {
  readonly assetId: string;
  readonly file: StoredFile;
  readonly text: string;
}

/** Keeps the unapproved descriptors that the filter saw, for `diff --seen`. Nothing here approves anything. */
export class UnapprovedStore {
  readonly #recordedAt = new Map<string, number>();
  /** How many variants of each name were taken since `#takenSince`. */
  readonly #taken = new Map<string, number>();
  #takenSince = -Infinity;
  /** By asset, least recently seen first. */
  readonly #files = new Map<string, StoredFile[]>();
  #work = Promise.resolve();
  #waitingBytes = 0;
  #failing = false;

  constructor(
    private readonly stateDir: string,
    /** Called once for a run of failures. */
    private readonly onError: (caught: unknown) => void,
    private readonly clock: Clock = Date.now,
    private readonly limits = LIMITS,
  ) {}

  /** Never waits. Sightings that come too fast are dropped: one that lasts is reported again. */
  record(assetId: string, { observed, observed_digest, subject = 'tool' }: Finding): void {
    if (observed === undefined || this.#waitingBytes > MAX_WAITING_BYTES) return;
    const digest = observed_digest ?? digestOf(observed);
    const key = `${digest} ${subject} ${assetId}`;
    const now = this.clock();
    if (now - (this.#recordedAt.get(key) ?? -Infinity) < RENEW_MS) return;
    if (!this.#mayTake(`${subject} ${assetId} ${nameOf(observed).slice(0, 256)}`, now)) return;
    if (this.#recordedAt.size >= MAX_REMEMBERED) this.#recordedAt.clear();
    this.#recordedAt.set(key, now);
    this.#enqueue(assetId, typeof observed === 'string' ? 'instructions' : subject, observed, digest);
  }

  /** Resolves once what was recorded is on disk. */
  flush(): Promise<void> {
    return this.#work;
  }

  /** A tool that changes on every request must not cost a file for each. */
  #mayTake(family: string, now: number): boolean {
    if (now - this.#takenSince >= RENEW_MS || this.#taken.size >= MAX_REMEMBERED) {
      this.#taken.clear();
      this.#takenSince = now;
    }
    const taken = (this.#taken.get(family) ?? 0) + 1;
    this.#taken.set(family, taken);
    return taken <= this.limits.variantsOfAName;
  }

  #enqueue(assetId: string, subject: Subject, value: Approvable, digest: string): void {
    const text = serialiseSighting(assetId, subject, value);
    const bytes = Buffer.byteLength(text);
    if (bytes > this.limits.bytesOfOne) return;
    const file = { name: fileNameOf(subject, value, digest), bytes, seenAt: this.clock() };
    // A waiting write costs memory beyond its text.
    const cost = bytes + 1024;
    this.#waitingBytes += cost;
    this.#work = this.#work.then(async () => {
      try {
        await this.#save({ assetId, file, text });
        this.#failing = false;
      } catch (caught) {
        if (!this.#failing) this.onError(caught);
        this.#failing = true;
      }
      this.#waitingBytes -= cost;
    });
  }

  async #save({ assetId, file, text }: Sighting): Promise<void> {
    const folder = folderOf(this.stateDir, assetId);
    const known = this.#files.get(assetId) ?? (await storedFiles(folder));
    const files = [...known.filter(({ name }) => name !== file.name), file];
    const surplus = this.#surplus(files, file);
    for (const { name } of surplus) await rm(join(folder, name), { force: true });

    const path = join(folder, file.name);
    const stamp = () => utimes(path, file.seenAt / 1000, file.seenAt / 1000);
    await stamp().catch(async () => {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeAtomically(path, text, { mode: 0o600 });
      await stamp();
    });
    this.#files.set(
      assetId,
      files.filter((kept) => !surplus.has(kept)),
    );
  }

  #surplus(files: readonly StoredFile[], newest: StoredFile): Set<StoredFile> {
    const { limits } = this;
    const family = familyOf(newest.name);
    const surplus = new Set(
      files.filter(({ name }) => name.startsWith(family)).slice(0, -limits.variantsOfAName),
    );
    let [count, bytes] = [0, 0];
    for (const file of files.toReversed()) {
      if (surplus.has(file)) continue;
      count++;
      bytes += file.bytes;
      const isOld = newest.seenAt - file.seenAt > MAX_AGE_MS;
      if (count > limits.files || bytes > limits.bytes || isOld) surplus.add(file);
    }
    return surplus;
  }
}
