import Fastify, { type FastifyInstance } from 'fastify';
import type { Metrics } from '../evidence/metrics.js';
import type { ServiceStatus } from '../pins/status.js';
import { bearerCheck } from './bearer.js';

export interface AdminOptions {
  readonly metrics: Metrics;
  readonly status: () => ServiceStatus;
  /** Why the service should get no traffic; undefined when it should. */
  readonly notReady: () => string | undefined;
  /** Without one, the guarded routes are off. */
  readonly token: string | undefined;
  readonly addGuardedRoutes: (app: FastifyInstance) => void;
}

/** Probes, metrics and status for whoever reaches the port; all else for the holder of the token. */
export function adminApp({
  metrics,
  status,
  notReady,
  token,
  addGuardedRoutes,
}: AdminOptions): FastifyInstance {
  const app = Fastify({ forceCloseConnections: true, requestTimeout: 30_000 });

  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) => {
    const reason = notReady();
    return reply.code(reason === undefined ? 200 : 503).send(`${reason ?? 'ready'}\n`);
  });
  app.get('/status', () => status());
  app.get('/metrics', async (_request, reply) =>
    reply.type(metrics.registry.contentType).send(await metrics.render(status().assets)),
  );

  const isAdmin = token === undefined ? undefined : bearerCheck(token);
  void app.register((guarded, _options, done) => {
    guarded.addHook('onRequest', async (request, reply) => {
      if (isAdmin?.(request.headers.authorization)) return;
      const error = isAdmin
        ? 'this needs the admin token, as "Authorization: Bearer TOKEN"'
        : 'the admin API is off: set DRIFTGATE_ADMIN_TOKEN, admin.tokenEnv or admin.tokenFile';
      return reply.code(401).header('www-authenticate', 'Bearer').send({ error });
    });
    addGuardedRoutes(guarded);
    done();
  });
  return app;
}
