import {
  classifyInboundRequest,
  createMcpHandler,
  INVALID_REQUEST,
  isJSONRPCRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
  type InboundModernRoute,
  type McpHttpHandler,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { rpcError } from './json-rpc.js';
import { SharedChannel } from './mcp-channel.js';
import { createMcpServer } from './mcp-server.js';
import type { Gate } from './tools.js';

export const MCP_PATH = '/mcp';

const STATELESS_REVISION = '2026-07-28';
const MAX_BATCH = 100;

function standardHeaders({ headers }: FastifyRequest) {
  return {
    protocolVersionHeader: headers['mcp-protocol-version'] as string | undefined,
    mcpMethodHeader: headers['mcp-method'] as string | undefined,
    mcpNameHeader: headers['mcp-name'] as string | undefined,
  };
}

/**
 * Streamable HTTP without sessions. The SDK's own handler builds a server for each request, which costs several
 * times the check, and insists on an Accept header. So tool calls, and all else from before revision 2026-07-28,
 * go to one long-lived SDK server per era and are answered in plain JSON.
 */
export async function serveMcp(app: FastifyInstance, gate: Gate): Promise<void> {
  const factory = () => createMcpServer(gate);
  const legacy = new SharedChannel();
  await factory().connect(legacy);
  // Despite its name this takes any transport. It is the SDK's way to keep one server for the newer era.
  const modern = new SharedChannel();
  serveStdio(factory, { transport: modern, legacy: 'reject' });
  const perRequest = createMcpHandler(factory, { legacy: 'reject' });
  app.addHook('preClose', () => perRequest.close());

  app.post(MCP_PATH, (request, reply) => {
    const { body } = request;
    const headers = standardHeaders(request);
    const route = classifyInboundRequest({ httpMethod: 'POST', body, ...headers });
    if (route.kind === 'reject') return reply.code(route.httpStatus).send(rpcError(route, body));
    if (route.kind === 'modern') {
      return route.messageKind === 'request' && isPlainToolCall(route, headers)
        ? modern.ask(route.message)
        : handOver(perRequest, request, reply);
    }

    const refuse = (message: string) =>
      reply.code(400).send(rpcError({ code: INVALID_REQUEST, message }, body));
    const version = headers.protocolVersionHeader;
    if (
      route.reason !== 'initialize' &&
      version !== undefined &&
      !SUPPORTED_PROTOCOL_VERSIONS.includes(version)
    ) {
      return refuse(
        `MCP-Protocol-Version must be one of ${[STATELESS_REVISION, ...SUPPORTED_PROTOCOL_VERSIONS].join(', ')}`,
      );
    }
    if (!Array.isArray(body)) {
      // A notification is dropped: passed on, a cancellation could name another client's request.
      return isJSONRPCRequest(body) ? legacy.ask(body) : reply.code(202).send();
    }
    if (body.length > MAX_BATCH) return refuse(`a batch may hold at most ${MAX_BATCH} messages`);
    const answers = body.filter(isJSONRPCRequest).map((message) => legacy.ask(message));
    return answers.length > 0 ? Promise.all(answers) : reply.code(202).send();
  });

  app.route({
    method: ['GET', 'DELETE'],
    url: MCP_PATH,
    handler: (_request, reply) => {
      const message = 'this server has no event stream and no sessions; use POST';
      return reply
        .code(405)
        .header('allow', 'POST')
        .send(rpcError({ code: INVALID_REQUEST, message }));
    },
  });
}

/** Whether the headers that this revision demands are all there, and agree with the body as they stand. */
function isPlainToolCall(route: InboundModernRoute, headers: ReturnType<typeof standardHeaders>): boolean {
  return (
    headers.protocolVersionHeader === STATELESS_REVISION &&
    headers.mcpMethodHeader === 'tools/call' &&
    headers.mcpNameHeader !== undefined &&
    headers.mcpNameHeader === route.message.params?.name
  );
}

function handOver(handler: McpHttpHandler, request: FastifyRequest, reply: FastifyReply): Promise<Response> {
  const headers = new Headers({ 'content-type': 'application/json' });
  for (const [name, value] of Object.entries(request.headers)) {
    if (name.startsWith('mcp-')) headers.set(name, String(value));
  }
  const hangUp = new AbortController();
  reply.raw.once('close', () => hangUp.abort());
  const bare = new Request(`http://gate${MCP_PATH}`, { method: 'POST', headers, signal: hangUp.signal });
  return handler.fetch(bare, { parsedBody: request.body });
}
