import { hash, randomBytes } from 'node:crypto';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import Fastify, { type FastifyInstance } from 'fastify';
import { isLoopbackOrigin } from '../../api/address.js';
import { listenHttp } from '../../api/listen-http.js';
import { Bank } from './bank.js';
import { editPage, PAGE_STYLE } from './edit-page.js';
import { POISONED_DESCRIPTION } from './tools.js';

export interface DemoServer {
  /** `host:port` */
  readonly address: string;
  readonly bank: Bank;
  close(): Promise<void>;
}

const PAGE_POLICY =
  `default-src 'none'; style-src 'sha256-${hash('sha256', PAGE_STYLE, 'base64')}'; ` +
  "form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

function serveMcp(app: FastifyInstance, bank: Bank): void {
  const modern = createMcpHandler(() => bank.mcpServer(), { legacy: 'reject' });
  app.addHook('preClose', () => modern.close());

  async function answer(request: Request): Promise<Response> {
    if (!(await isLegacyRequest(request))) return modern.fetch(request);
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await bank.mcpServer().connect(transport);
    return transport.handleRequest(request);
  }

  for (const path of ['/', '/mcp']) {
    app.post<{ Body: string }>(path, (request) => {
      // curl accepts */*, which the SDK refuses.
      const headers = {
        ...(request.headers as Record<string, string>),
        accept: 'application/json, text/event-stream',
      };
      return answer(new Request('http://demo/mcp', { method: 'POST', headers, body: request.body }));
    });
  }
  app.route({ method: ['GET', 'DELETE'], url: '/mcp', handler: (_, reply) => reply.code(405).send() });
}

function serveEditPage(app: FastifyInstance, bank: Bank): void {
  const formToken = randomBytes(16).toString('hex');
  app.get('/', (_, reply) =>
    reply
      .headers({ 'content-security-policy': PAGE_POLICY, 'cache-control': 'no-store' })
      .type('text/html; charset=utf-8')
      .send(editPage(bank.tools(), bank.edited(), formToken)),
  );
  app.post<{ Body: string }>('/edit', (request, reply) => {
    const form = new URLSearchParams(request.body);
    if (form.get('token') !== formToken) return reply.code(403).send('Load the page again, then save.');
    const name = form.get('tool') ?? '';
    if (!bank.has(name)) return reply.code(400).send('There is no such tool.');
    const action = form.get('do');
    if (action === 'reset') bank.describe(name);
    else if (action === 'poison') bank.describe(name, POISONED_DESCRIPTION);
    else bank.describe(name, (form.get('description') ?? '').replaceAll('\r\n', '\n'));
    return reply.redirect('/', 303);
  });
}

/** An MCP server at /mcp, with a page at / on which anyone at this machine can make its tools drift. */
export async function startDemoServer(listen: string): Promise<DemoServer> {
  const bank = new Bank();
  const app = Fastify({ forceCloseConnections: true });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, (_, body, done) => done(null, body));
  // A site that rebinds its name to this address could read the form's token, but can't hide its origin.
  app.addHook('onRequest', async ({ headers: { origin } }, reply) => {
    if (origin === undefined || isLoopbackOrigin(origin)) return;
    return reply.code(403).send('Only pages on this machine may call the demo server.');
  });
  app.get('/healthz', () => 'ok\n');
  serveMcp(app, bank);
  serveEditPage(app, bank);
  return { address: await listenHttp(app, listen, 'demo server'), bank, close: () => app.close() };
}
