import type { FastifyInstance } from 'fastify';
import { bearerToken } from '../../api/bearer.js';
import type { RegistryData } from '../data/registry-data.js';
import { Intake } from '../intake.js';
import { AccessError, assetIdOf, bytesOf } from './request.js';

const BASE = '/api/platform/:asset/mcp';

/** What gateways call. Nothing here changes what is approved. */
export function a2dRoutes(app: FastifyInstance, data: RegistryData, onError: (error: unknown) => void): void {
  const intake = new Intake(data, onError);

  app.addHook('onRequest', async (request) => {
    const key = bearerToken(request.headers.authorization);
    const holder = key === undefined ? undefined : await data.credentials.holderOf(key);
    if (!holder) throw new AccessError(401, 'send a gateway key, as "Authorization: Bearer KEY"');
    // A reviewer's token on every gateway would let any of them approve.
    if (holder.role !== 'gateway')
      throw new AccessError(403, "this is a reviewer's token; use a gateway key");
    if (holder.asset_id !== null && holder.asset_id !== assetIdOf(request)) {
      throw new AccessError(403, `this key is only for the asset ${holder.asset_id}`);
    }
  });

  app.get(`${BASE}/spec`, async (request, reply) => {
    const { version, approvals, pinSet } = await data.store.read((db) =>
      data.versions.current(db, assetIdOf(request)),
    );
    // With the digest, a store that was restored from a backup can't pass other approvals off as the same version.
    const etag = `"${version}-${pinSet.digest}"`;
    reply.header('etag', etag);
    if (request.headers['if-none-match']?.includes(etag)) return reply.code(304).send();
    return { assetVersion: String(version), payload: approvals };
  });

  app.post(`${BASE}/validate`, async (request, reply) => {
    const verdict = await intake.validate(assetIdOf(request), bytesOf(request));
    return reply.type('application/json').send(verdict);
  });

  app.post(`${BASE}/evidence`, async (request, reply) => {
    await intake.record(assetIdOf(request), bytesOf(request));
    return reply.code(202).send({});
  });
}
