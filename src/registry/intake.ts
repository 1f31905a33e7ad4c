import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { sha256 } from '../base/sha256.js';
import { isDescriptor, type Descriptor } from '../drift/descriptor.js';
import { within } from '../files/file-error.js';
import { validate } from '../files/validate.js';
import { parseJson } from '../mcp/parse-json.js';
import { eventSchema, type Event } from './data/evidence-log.js';
import type { RegistryData } from './data/registry-data.js';
import { entryOf, type Entry, type Snapshot } from './data/snapshot.js';

const MAX_EVENTS_PER_POST = 1000;
const MEMO_CHARACTERS = 16 * 2 ** 20;
/** A list that keeps coming is written to the queue this often. */
const MEMO_MS = 5000;

const listSchema = z.object({
  tools: z.array(z.custom<Descriptor>(isDescriptor, 'must be an object with a "name"')),
});
const batchSchema = z.array(eventSchema).max(MAX_EVENTS_PER_POST);

function judge(snapshot: Snapshot, tools: readonly Descriptor[]) {
  const kept = new Set<string>();
  const blocked = new Set<string>();
  const unapproved: Entry[] = [];
  for (const value of tools) {
    const { name, status, digest } = snapshot.pinSet.tools.classify(value);
    (status === 'approved' || status === 'equivalent' ? kept : blocked).add(name);
    if (status !== 'approved') unapproved.push({ subject: 'tool', name, digest, value });
  }
  // The answer holds only names, so a twin that is blocked takes its namesake with it.
  const verdict = {
    assetVersion: String(snapshot.version),
    kept: [...kept].filter((name) => !blocked.has(name)),
    blocked: [...blocked],
  };
  return { verdict, unapproved };
}

/** The digest is computed here: a gateway's word for it is never taken. */
function observedIn({ subject, observed }: Event): Entry[] {
  if (subject === 'instructions') return typeof observed === 'string' ? [entryOf(subject, observed)] : [];
  return isDescriptor(observed) ? [entryOf(subject ?? 'tool', observed)] : [];
}

/** What gateways send. It fills the review queue and the evidence log, and never approves. */
export class Intake {
  readonly #verdicts = new LRUCache<string, { json: string; at: number }>({
    max: 10_000,
    maxSize: MEMO_CHARACTERS,
    sizeCalculation: ({ json }) => json.length,
  });

  constructor(
    private readonly data: RegistryData,
    private readonly onQueueError: (error: unknown) => void,
  ) {}

  /** The verdict on a list, as JSON. */
  async validate(assetId: string, body: Buffer): Promise<string> {
    const { store, versions, queue, clock } = this.data;
    const snapshot = await store.read((db) => versions.current(db, assetId));
    const key = `${sha256(body)} ${snapshot.version} ${assetId}`;
    const known = this.#verdicts.get(key);
    if (known && clock() - known.at < MEMO_MS) return known.json;

    const { tools } = validate(listSchema, parseBody(body), 'body');
    const { verdict, unapproved } = judge(snapshot, tools);
    const json = JSON.stringify(verdict);
    this.#verdicts.set(key, { json, at: clock() });
    if (unapproved.length > 0) {
      // A full disk must not cost the gateway its verdict.
      await store
        .write(async (db) => queue.observe(db, await versions.current(db, assetId), unapproved))
        .catch(this.onQueueError);
    }
    return json;
  }

  /** Events about an unknown asset are kept, since they show a gateway that is set up wrongly. */
  async record(assetId: string, body: Buffer): Promise<void> {
    const { store, versions, queue, evidence } = this.data;
    const value = parseBody(body);
    const events = Array.isArray(value)
      ? validate(batchSchema, value, 'body')
      : [validate(eventSchema, value, 'body')];
    const observed = events.flatMap(observedIn);
    await store.write(async (db) => {
      await evidence.append(db, assetId, events);
      const snapshot = observed.length > 0 ? await versions.find(db, assetId) : undefined;
      if (snapshot) await queue.observe(db, snapshot, observed);
    });
  }
}

function parseBody(body: Buffer) {
  return within('body', () => parseJson(body));
}
