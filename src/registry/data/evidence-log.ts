import { sql } from 'kysely';
import { z } from 'zod';
import type { Clock } from '../../base/clock.js';
import type { JsonObject } from '../../base/json.js';
import { printableLine } from '../../base/printable.js';
import { SUBJECTS } from '../../drift/review/compare.js';
import { inBatches, type Db } from './tables.js';

export const DEFAULT_KEPT_EVENTS = 250_000;
const MAX_TEXT = 1000;
const PAGE = 100;

const word = z.string().regex(/^[a-z_]{1,40}$/, 'must be a lower-case word, such as descriptor_drift');
// A server chooses these, so an overlong one is cut: refusing it would lose the event.
const text = z
  .string()
  .transform((value) => (value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT)}…` : value))
  .nullish();

/** An A²D event, with driftgate's additions. Unknown fields are dropped. */
export const eventSchema = z.object({
  id: z
    .string()
    .regex(/^[!-~]{1,128}$/, 'must be up to 128 ASCII characters')
    .nullish(),
  time: z.union([text, z.number()]),
  count: z.number().nullish(),
  repeat_of: text,
  class: word,
  severity: word,
  decision: word,
  source: text,
  subject: z.enum(SUBJECTS).nullish(),
  tool_name: text,
  changes: z.array(word).max(16).nullish(),
  caller: text,
  note: text,
  asset_version: text,
  policy_instance_id: text,
  local_verdict: text,
  pdp_verdict: text,
  approved_digest: text,
  observed_digest: text,
  pins_digest: text,
  observed: z.unknown().optional(),
});

export type Event = z.output<typeof eventSchema>;

export const filterSchema = z.object({
  asset: z.string().transform(printableLine).optional(),
  class: word.optional(),
  severity: word.optional(),
  decision: word.optional(),
  search: z.string().max(MAX_TEXT).optional(),
  before: z.coerce.number().int().optional(),
});

export interface EvidencePage {
  readonly events: { seq: number; asset: string; receivedAt: number; event: JsonObject }[];
  readonly more: boolean;
}

const searchable = (value: string) => printableLine(value).toLowerCase();

/** The newest events of all assets. */
export class EvidenceLog {
  constructor(
    private readonly clock: Clock,
    private readonly keptEvents: number,
  ) {}

  /** An event that a gateway sends again, under the same id, is stored once. */
  async append(db: Db, assetId: string, events: readonly Event[]): Promise<void> {
    const { last } = await db
      .selectFrom('registry_evidence')
      .select((row) => row.fn.max<number | null>('seq').as('last'))
      .executeTakeFirstOrThrow();
    let seq = last ?? 0;
    const rows = events.map((event) => ({
      seq: ++seq,
      event_id: event.id ?? null,
      asset_id: assetId,
      at: this.clock(),
      class: event.class,
      severity: event.severity,
      decision: event.decision,
      search: searchable([event.tool_name, event.caller, event.note].join(' ')),
      json: JSON.stringify({ ...event, observed: undefined }),
    }));
    for (const batch of inBatches(rows)) {
      await db
        .insertInto('registry_evidence')
        .values(batch)
        .onConflict((conflict) => conflict.columns(['event_id', 'asset_id']).doNothing())
        .execute();
    }
    if (seq > this.keptEvents) {
      await db
        .deleteFrom('registry_evidence')
        .where('seq', '<=', seq - this.keptEvents)
        .execute();
    }
  }

  /** Newest first. */
  async page(db: Db, filter: z.output<typeof filterSchema>): Promise<EvidencePage> {
    const { asset, severity, decision, search, before } = filter;
    let query = db
      .selectFrom('registry_evidence')
      .select(['seq', 'asset_id', 'at', 'json'])
      .where((row) => row.and({ asset_id: asset, class: filter.class, severity, decision }));
    if (before !== undefined) query = query.where('seq', '<', before);
    if (search) {
      const pattern = `%${searchable(search).replace(/[%_!]/g, '!$&')}%`;
      query = query.where(sql<boolean>`search like ${pattern} escape '!'`);
    }
    const rows = await query
      .orderBy('seq', 'desc')
      .limit(PAGE + 1)
      .execute();
    return {
      events: rows.slice(0, PAGE).map(({ seq, asset_id, at, json }) => ({
        seq,
        asset: asset_id,
        receivedAt: at,
        event: JSON.parse(json) as JsonObject,
      })),
      more: rows.length > PAGE,
    };
  }
}
