import fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { DriftgateError } from '../../base/error.js';
import { Lazy } from '../../base/lazy.js';
import type { GateConfig } from '../../config/gate.js';
import { InvalidInputError } from '../../mandate/fields.js';
import { MAX_INPUT_BYTES, parseInput } from '../../mandate/parse-input.js';
import { INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR } from '../../mcp/error-codes.js';
import type { BearerCheck } from '../bearer.js';
import { httpStatusOf } from '../http-status.js';
import { browserGuard } from './http-guard.js';
import { rpcError } from './json-rpc.js';
import type { GateMetrics } from './metrics.js';
import { openApiDocument } from './openapi.js';
import type { Gate } from './tools.js';

export interface HttpGateOptions {
  readonly config: GateConfig;
  readonly listenHost: string;
  readonly authorized: BearerCheck | undefined;
  readonly metrics: GateMetrics;
  readonly log: Logger;
}

const MCP_PATH = '/mcp';
const REQUEST_TIMEOUT_MS = 120_000;
const ROUTES = `POST ${MCP_PATH}, POST /v1/check, POST /v1/session, GET /v1/explain and GET /openapi.json`;

/** The gate as REST and as MCP. */
export function createHttpGate(options: HttpGateOptions): FastifyInstance {
  const { authorized, metrics, log } = options;
  const app = fastify({
    bodyLimit: MAX_INPUT_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { ignoreTrailingSlash: true },
  });
  guard(app, options);

  // Any media type is read as JSON, since `curl -d` calls it a form. The Origin check keeps real forms out.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes: Buffer, done) => {
    let body: unknown;
    try {
      body = bytes.length === 0 ? undefined : parseInput(bytes);
    } catch (caught) {
      return done(caught as Error);
    }
    done(null, body);
  });

  app.setNotFoundHandler((_request, reply) => fail(reply, 404, `there is only ${ROUTES}`));
  app.setErrorHandler((error: FastifyError | DriftgateError, _request, reply) => {
    if (error instanceof InvalidInputError)
      return reply.code(400).send({ error: error.message, field: error.field });
    if (error instanceof DriftgateError) return fail(reply, httpStatusOf(error), error.message, PARSE_ERROR);
    const { statusCode = 500 } = error;
    if (statusCode === 413) return fail(reply, 413, `larger than the limit of ${MAX_INPUT_BYTES} bytes`);
    if (statusCode < 500) return fail(reply, statusCode, error.message);
    log.error({ err: error }, 'the mandate gate failed');
    return fail(reply, 500, 'internal error', INTERNAL_ERROR);
  });

  const gate = metrics.gateFor('http');
  const openApi = openApiDocument(authorized !== undefined);
  app.post('/v1/check', ({ body }) => gate.check(body));
  app.post('/v1/session', ({ body }) => gate.session(body));
  app.route({ method: ['GET', 'POST'], url: '/v1/explain', handler: () => gate.explain() });
  app.get('/openapi.json', () => openApi);
  serveMcp(app, metrics.gateFor('mcp'));
  return app;
}

/** The SDK is loaded at the first request: it is a fifth of the heap, which every full collection must mark. */
function serveMcp(app: FastifyInstance, gate: Gate): void {
  const endpoint = new Lazy(async () => (await import('./mcp-http.js')).openMcpEndpoint(gate));
  app.post(MCP_PATH, async (request, reply) => (await endpoint.get()).answer(request, reply));
  app.addHook('preClose', async () => (await endpoint.ifMade())?.close());
  app.route({
    method: ['GET', 'DELETE'],
    url: MCP_PATH,
    handler: (_request, reply) =>
      fail(reply.header('allow', 'POST'), 405, 'this server has no event stream and no sessions; use POST'),
  });
}

/** Runs before a body is read. */
function guard(app: FastifyInstance, { config, listenHost, authorized, metrics }: HttpGateOptions): void {
  const objection = browserGuard(config, listenHost);
  app.addHook('onRequest', ({ headers, method }, reply, next) => {
    const refusal = objection(headers);
    if (refusal !== undefined) {
      metrics.refused('origin');
      return void fail(reply, 403, refusal);
    }
    if (headers.origin !== undefined && config.allowedOrigins.includes(headers.origin)) {
      reply.headers({ 'access-control-allow-origin': headers.origin, vary: 'origin' });
      // A browser's preflight never carries the token.
      if (method === 'OPTIONS') {
        return void reply.code(204).header('access-control-allow-headers', 'authorization, *').send();
      }
    }
    if (authorized && !authorized(headers.authorization)) {
      metrics.refused('token');
      return void fail(
        reply.header('www-authenticate', 'Bearer'),
        401,
        'the bearer token is missing or wrong',
      );
    }
    next();
  });
}

/** Answers in the form that the route's clients can read. */
function fail(
  reply: FastifyReply,
  status: number,
  message: string,
  code: number = INVALID_REQUEST,
): FastifyReply {
  const isMcp = reply.request.routeOptions.url === MCP_PATH;
  return reply.code(status).send(isMcp ? rpcError({ code, message }) : { error: message });
}
