import { randomUUID } from 'node:crypto';
import { readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Clock } from '../base/clock.js';
import { readState, writeState } from '../files/state-file.js';

const SPOOL_VERSION = 1;
/** A file takes a whole block, so this also bounds how many there are. */
const BLOCK_BYTES = 4096;
const SEGMENT_NAME = /^\d{15}-[0-9a-f]{8}-(\d+)\.json$/;

const segmentSchema = z.object({ events: z.array(z.string()) });

/** Events that were written together. */
export interface Segment {
  readonly path: string;
  readonly bytes: number;
  /** Of its events, those that are not yet sent. */
  left: number;
  /** The events of a segment that the disk refused. */
  unwritten?: readonly string[];
}

/** One asset's unsent events on disk, oldest first. Each is the JSON text to POST. */
export class Spool {
  readonly segments: Segment[] = [];
  bytes = 0;
  #lastStamp = 0;

  constructor(
    private readonly folder: string,
    private readonly clock: Clock,
  ) {}

  get count(): number {
    return this.segments.reduce((sum, { left }) => sum + left, 0);
  }

  /** Takes up what an earlier run left. */
  async restore(): Promise<void> {
    for (const name of (await readdir(this.folder).catch(() => [])).sort()) {
      const left = Number(SEGMENT_NAME.exec(name)?.[1]);
      const path = join(this.folder, name);
      const size = left > 0 ? (await stat(path).catch(() => undefined))?.size : undefined;
      if (size !== undefined) this.#add({ path, bytes: inBlocks(size), left });
    }
  }

  /** Rejects when the disk refuses; the events are then held in memory. */
  async append(events: readonly string[]): Promise<void> {
    this.#lastStamp = Math.max(this.#lastStamp + 1, this.clock());
    const stamp = String(this.#lastStamp).padStart(15, '0');
    const path = join(this.folder, `${stamp}-${randomUUID().slice(0, 8)}-${events.length}.json`);
    try {
      const size = await writeState(path, SPOOL_VERSION, { events });
      this.#add({ path, bytes: inBlocks(size), left: events.length });
    } catch (caught) {
      const size = events.reduce((sum, event) => sum + event.length, 0);
      this.#add({ path, bytes: inBlocks(size), left: events.length, unwritten: events });
      throw caught;
    }
  }

  /** Those not yet sent. A file that is gone was sent by another replica on the same volume. */
  async read(segment: Segment): Promise<readonly string[]> {
    const events = segment.unwritten ?? (await readState(segment.path, SPOOL_VERSION, segmentSchema))?.events;
    return events?.slice(Math.max(0, events.length - segment.left)) ?? [];
  }

  /** Notes in the oldest file's name how many of its events are left, so that the next run skips the others. */
  async saveProgress(): Promise<void> {
    const [oldest] = this.segments;
    if (!oldest) return;
    await rename(oldest.path, oldest.path.replace(/\d+\.json$/, `${oldest.left}.json`)).catch(
      () => undefined,
    );
  }

  /** Leaves the file where it is. */
  forget(segment: Segment): void {
    const index = this.segments.indexOf(segment);
    if (index < 0) return;
    this.segments.splice(index, 1);
    this.bytes -= segment.bytes;
  }

  async remove(segment: Segment): Promise<void> {
    this.forget(segment);
    await rm(segment.path, { force: true }).catch(() => undefined);
  }

  #add(segment: Segment): void {
    this.segments.push(segment);
    this.bytes += segment.bytes;
  }
}

function inBlocks(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}
