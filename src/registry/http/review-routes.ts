import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { printableLine } from '../../base/printable.js';
import { SUBJECTS } from '../../drift/review/compare.js';
import { validate } from '../../files/validate.js';
import { parseLockBytes, serialiseLock } from '../../pins/lock-file.js';
import { filterSchema } from '../data/evidence-log.js';
import { checkName, NotFoundError } from '../data/names.js';
import { QUEUE_LIMITS } from '../data/queue.js';
import type { RegistryData } from '../data/registry-data.js';
import { entriesOf } from '../data/snapshot.js';
import { Decisions } from '../decisions.js';
import { asText, changesBetween } from '../diff-view.js';
import { Reviews } from '../reviews.js';
import { assetIdOf, bodyOf, bytesOf } from './request.js';
import { reviewerOf } from './sessions.js';

const MAX_INSTEAD = 20;

const digest = z.string().regex(/^[0-9a-f]{64}$/, 'must be 64 hex digits');
const ref = z.object({ subject: z.enum(SUBJECTS), digest });
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).min(1).max(QUEUE_LIMITS.entriesPerAsset);
const note = z.string().trim().max(500).transform(printableLine).optional();
const version = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 31 - 1);

const selection = z.strictObject({ items: listOf(ref), note });
const approval = selection.extend({
  items: listOf(ref.extend({ basis: digest })),
  keepOld: z.boolean().default(false),
});

const queryOf = <Shape extends z.ZodRawShape>({ query }: FastifyRequest, shape: Shape) =>
  validate(z.object(shape), query, 'query');
const refOf = ({ params }: FastifyRequest) => validate(ref, params, 'path');
const actorOf = (request: FastifyRequest) => request.getDecorator<string>('reviewer');

function queueRoutes(app: FastifyInstance, reviews: Reviews, decisions: Decisions): void {
  app.get('/queue', (request) => {
    const { asset, state } = queryOf(request, {
      asset: z.string().optional(),
      state: z.enum(['pending', 'rejected']).optional(),
    });
    return reviews.list(state === 'rejected', asset && checkName(asset, 'an asset id'));
  });

  app.get('/assets/:asset/queue/:subject/:digest', (request) =>
    reviews.detail(assetIdOf(request), refOf(request)),
  );

  app.post('/assets/:asset/approve', async (request, reply) => {
    const assetId = assetIdOf(request);
    const { items, keepOld, note } = bodyOf(request, approval);
    const outcome = await decisions.approve(assetId, items, keepOld, { actor: actorOf(request), note });
    if (!outcome.stale) return outcome;
    const details = await Promise.allSettled(
      outcome.instead.slice(0, MAX_INSTEAD).map((other) => reviews.detail(assetId, other)),
    );
    return reply.code(409).send({
      error: 'nothing was approved: the server or another reviewer changed this after it was shown',
      stale: outcome.stale,
      instead: details.flatMap((detail) => (detail.status === 'fulfilled' ? [detail.value] : [])),
    });
  });

  app.post('/assets/:asset/reject', async (request) => {
    const { items, note } = bodyOf(request, selection);
    await decisions.reject(assetIdOf(request), items, { actor: actorOf(request), note });
    return {};
  });

  app.post('/assets/:asset/reopen', async (request) => {
    await decisions.reject(assetIdOf(request), bodyOf(request, selection).items);
    return {};
  });
}

function approvalRoutes(app: FastifyInstance, { store, versions }: RegistryData, decisions: Decisions): void {
  const current = (request: FastifyRequest) => store.read((db) => versions.current(db, assetIdOf(request)));

  app.get('/assets/:asset', async (request) => {
    const snapshot = await current(request);
    const { assetId, version, pins } = snapshot;
    const authors = await store.read((db) =>
      versions.authors(
        db,
        assetId,
        pins.map(({ since }) => since),
      ),
    );
    return {
      id: assetId,
      version,
      pins: pins.map((pin) => {
        const { subject, name, digest, since, value } = pin;
        const text = typeof value === 'string' ? value : value.description;
        return {
          ...{ subject, digest, since, ...authors.get(since) },
          name: printableLine(name),
          excerpt: typeof text === 'string' ? text.slice(0, 160) : '',
          variants: snapshot.variants(pin).length,
        };
      }),
    };
  });

  app.get('/assets/:asset/pins/:subject/:digest', async (request) => {
    const pin = (await current(request)).find(refOf(request));
    if (!pin) throw new NotFoundError('such approval any more');
    return { text: asText(pin.value) };
  });

  app.post('/assets/:asset/withdraw', (request) => {
    const { items, note } = bodyOf(request, selection);
    return decisions.withdraw(assetIdOf(request), items, { actor: actorOf(request), note });
  });

  // Bytes pass the serialiser by, so the file is exact.
  app.get('/assets/:asset/lock', async (request, reply) => {
    const { approvals } = await current(request);
    return reply.type('application/json').send(Buffer.from(serialiseLock(approvals)));
  });

  app.put('/assets/:asset/lock', (request) => {
    const { expected, ...rest } = queryOf(request, { expected: version, note });
    const lock = parseLockBytes(bytesOf(request), 'the lock file');
    return decisions.import(assetIdOf(request), lock, expected, { actor: actorOf(request), ...rest });
  });

  app.post('/assets', (request) => {
    const { id } = bodyOf(request, z.strictObject({ id: z.string() }));
    return decisions.import(id, { tools: [] }, 0, { actor: actorOf(request) });
  });
}

function historyRoutes(
  app: FastifyInstance,
  data: RegistryData,
  reviews: Reviews,
  decisions: Decisions,
): void {
  const { store, versions } = data;

  app.get('/assets/:asset/history', async (request) => {
    const { before } = queryOf(request, { before: version.optional() });
    return { versions: await store.read((db) => versions.history(db, assetIdOf(request), before)) };
  });

  app.get('/assets/:asset/changes', (request) => {
    const assetId = assetIdOf(request);
    const { from, to } = queryOf(request, { from: version, to: version });
    return store.read(async (db) => {
      const [base, next] = [await versions.at(db, assetId, from), await versions.at(db, assetId, to)];
      return { changes: changesBetween(base, next.pins, await reviews.hintContext(db, base)) };
    });
  });

  app.post('/assets/:asset/preview', (request) => {
    const assetId = assetIdOf(request);
    const entries = entriesOf(parseLockBytes(bytesOf(request), 'the lock file'));
    return store.read(async (db) => {
      const base = await versions.currentOrEmpty(db, assetId);
      const changes = changesBetween(base, entries, await reviews.hintContext(db, base));
      return { version: base.version, changes };
    });
  });

  app.post('/assets/:asset/rollback', (request) => {
    const { to, expected, ...rest } = bodyOf(
      request,
      z.strictObject({ to: version.min(1), expected: version.min(1), note }),
    );
    return decisions.rollBack(assetIdOf(request), to, expected, { actor: actorOf(request), ...rest });
  });
}

/** What the console, or a script with a reviewer's token, calls. */
export function reviewRoutes(app: FastifyInstance, data: RegistryData): void {
  const { store, versions, queue, evidence, credentials } = data;
  const reviews = new Reviews(data);
  const decisions = new Decisions(data);

  app.decorateRequest('reviewer', '');
  app.addHook('onRequest', async (request) => {
    request.setDecorator('reviewer', await reviewerOf(request, credentials));
  });

  app.get('/overview', (request) =>
    store.read(async (db) => {
      const counts = await queue.counts(db);
      const assets = await versions.assets(db);
      return {
        reviewer: actorOf(request),
        assets: assets.map((asset) => ({ ...asset, pending: 0, rejected: 0, ...counts.get(asset.id) })),
      };
    }),
  );
  app.get('/evidence', ({ query }) => {
    const filter = validate(filterSchema, query, 'query');
    return store.read((db) => evidence.page(db, filter));
  });
  queueRoutes(app, reviews, decisions);
  approvalRoutes(app, data, decisions);
  historyRoutes(app, data, reviews, decisions);
}
