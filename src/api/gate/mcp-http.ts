import {
  classifyInboundRequest,
  createMcpHandler,
  isJSONRPCRequest,
  SERVER_INFO_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
  type McpHttpHandler,
} from '@modelcontextprotocol/server';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { INVALID_REQUEST } from '../../mcp/error-codes.js';
import { STATELESS_REVISION } from '../../mcp/revisions.js';
import { rpcError } from './json-rpc.js';
import { SharedChannel } from './mcp-channel.js';
import { callTool, createMcpServer, SERVER_INFO } from './mcp-server.js';
import { TOOLS, type Gate } from './tools.js';

export interface McpEndpoint {
  answer(request: FastifyRequest, reply: FastifyReply): unknown;
  close(): Promise<void>;
}

const MAX_BATCH = 100;

/** What that revision adds to a result. */
const STATELESS_MEMBERS = { resultType: 'complete', _meta: { [SERVER_INFO_META_KEY]: SERVER_INFO } };

/** A call of one of our tools that asks for nothing but its result. */
const plainCall = z.compile(
  z.strictObject({
    jsonrpc: z.literal('2.0'),
    id: z.union([z.int(), z.string()]),
    method: z.literal('tools/call'),
    params: z.strictObject({
      name: z.enum(TOOLS.map(({ name }) => name)),
      arguments: z.object({}).optional(),
      _meta: z.unknown().optional(),
    }),
  }),
);

function standardHeaders({ headers }: FastifyRequest) {
  return {
    protocolVersionHeader: headers['mcp-protocol-version'] as string | undefined,
    mcpMethodHeader: headers['mcp-method'] as string | undefined,
    mcpNameHeader: headers['mcp-name'] as string | undefined,
  };
}

/**
 * Streamable HTTP without sessions. The SDK's dispatch costs many times the check, so a plain tool call is
 * answered here, as the SDK would answer it. All else goes to the SDK: from revision 2026-07-28 to its own handler,
 * and before that, where its handler insists on an Accept header, to one long-lived server.
 */
export async function openMcpEndpoint(gate: Gate): Promise<McpEndpoint> {
  const factory = () => createMcpServer(gate);
  const legacy = new SharedChannel();
  await factory().connect(legacy);
  const modern = createMcpHandler(factory, { legacy: 'reject' });

  function answer(request: FastifyRequest, reply: FastifyReply): unknown {
    const { body } = request;
    const headers = standardHeaders(request);
    const version = headers.protocolVersionHeader;
    const maybeLegacy = version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version);
    const call = plainCall.validate(body) ? body : undefined;
    if (call && maybeLegacy && call.params._meta === undefined) {
      return { jsonrpc: '2.0', id: call.id, result: callTool(gate, call.params) };
    }

    const route = classifyInboundRequest({ httpMethod: 'POST', body, ...headers });
    if (route.kind === 'reject') return reply.code(route.httpStatus).send(rpcError(route, body));
    if (route.kind === 'modern') {
      return call && announces(headers, call.params.name)
        ? { jsonrpc: '2.0', id: call.id, result: { ...callTool(gate, call.params), ...STATELESS_MEMBERS } }
        : handOver(modern, request, reply);
    }

    const refuse = (message: string) =>
      reply.code(400).send(rpcError({ code: INVALID_REQUEST, message }, body));
    if (route.reason !== 'initialize' && !maybeLegacy) {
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
  }

  return { answer, close: () => modern.close() };
}

/** Whether the headers that this revision demands are all there, and agree with the body as they stand. */
function announces(headers: ReturnType<typeof standardHeaders>, toolName: string): boolean {
  return (
    headers.protocolVersionHeader === STATELESS_REVISION &&
    headers.mcpMethodHeader === 'tools/call' &&
    headers.mcpNameHeader === toolName
  );
}

function handOver(handler: McpHttpHandler, request: FastifyRequest, reply: FastifyReply): Promise<Response> {
  const headers = new Headers({ 'content-type': 'application/json' });
  for (const [name, value] of Object.entries(request.headers)) {
    if (name.startsWith('mcp-')) headers.set(name, String(value));
  }
  const hangUp = new AbortController();
  reply.raw.once('close', () => hangUp.abort());
  const bare = new Request('http://gate/mcp', { method: 'POST', headers, signal: hangUp.signal });
  return handler.fetch(bare, { parsedBody: request.body });
}
