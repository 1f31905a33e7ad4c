import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import Fastify, { type FastifyError, type FastifyInstance } from 'fastify';
import { httpStatusOf } from '../../api/http-status.js';
import { messageOf, type DriftgateError } from '../../base/error.js';
import { printable } from '../../base/printable.js';
import { MAX_NAME_LENGTH, NotFoundError } from '../data/names.js';
import type { RegistryData } from '../data/registry-data.js';
import { a2dRoutes } from './a2d-routes.js';
import { AccessError } from './request.js';
import { reviewRoutes } from './review-routes.js';
import { sessionRoutes } from './sessions.js';

/** A gateway's largest message by default, and room for the event around it. */
const MAX_BODY_BYTES = 33 * 2 ** 20;
const CONSOLE = new URL('../../../console/', import.meta.url);
const MEDIA_TYPES = new Map([
  ['.html', 'text/html'],
  ['.css', 'text/css'],
  ['.js', 'text/javascript'],
  ['.svg', 'image/svg+xml'],
]);

// With Trusted Types and no policy, the browser refuses to turn any string into markup.
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'; trusted-types 'none'",
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

function serveConsoleFiles(app: FastifyInstance): void {
  for (const file of readdirSync(CONSOLE)) {
    const type = MEDIA_TYPES.get(extname(file));
    if (!type) continue;
    const bytes = readFileSync(new URL(file, CONSOLE));
    app.get(file === 'index.html' ? '/' : `/${file}`, (_, reply) =>
      reply.type(`${type}; charset=utf-8`).send(bytes),
    );
  }
}

function consoleApi(app: FastifyInstance, data: RegistryData): void {
  // Done here for every reply, so that no route can forget it.
  app.setReplySerializer((payload) =>
    JSON.stringify(payload, (_, value: unknown) => (typeof value === 'string' ? printable(value) : value)),
  );
  app.addHook('onRequest', ({ headers }, _, done) => {
    const isForeign = ['cross-site', 'same-site'].includes(String(headers['sec-fetch-site']));
    done(isForeign ? new AccessError(403, 'other sites may not call the registry') : undefined);
  });
  sessionRoutes(app, data.credentials);
  app.register((scope, _, done) => {
    reviewRoutes(scope, data);
    done();
  });
}

function statusOf(error: FastifyError | DriftgateError): number {
  return error instanceof NotFoundError ? 404 : httpStatusOf(error);
}

export function registryApp(data: RegistryData, onError: (error: unknown) => void): FastifyInstance {
  const app = Fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 60_000,
    routerOptions: { maxParamLength: 3 * MAX_NAME_LENGTH },
  });
  // A form can't send this type, and the routes parse it strictly themselves.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  app.addHook('onRequest', (_, reply, done) => {
    reply.headers(HEADERS);
    done();
  });
  app.setErrorHandler<FastifyError | DriftgateError>((error, _, reply) => {
    const status = statusOf(error);
    if (status >= 500) onError(error);
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    const message = status >= 500 ? "the registry can't answer now; its log says why" : messageOf(error);
    return reply.code(status).send({ error: message });
  });

  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', async () => {
    await data.store.read((db) => db.selectFrom('registry_assets').select('id').limit(1).execute());
    return 'ok\n';
  });
  serveConsoleFiles(app);
  app.register((scope, _, done) => {
    a2dRoutes(scope, data, onError);
    done();
  });
  app.register(
    (scope, _, done) => {
      consoleApi(scope, data);
      done();
    },
    { prefix: '/api/v1' },
  );
  return app;
}
