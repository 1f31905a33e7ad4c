import {
  INVALID_PARAMS,
  McpServer,
  ProtocolError,
  type CallToolResult,
  type Tool,
} from '@modelcontextprotocol/server';
import { VERSION } from '../../base/version.js';
import { InvalidInputError } from '../../mandate/fields.js';
import { TOOLS, type Gate } from './tools.js';

export const SERVER_INFO = { name: 'driftgate', title: 'driftgate mandate gate', version: VERSION };

const LISTED = TOOLS.map(({ name, title, description, inputSchema, outputSchema }) => ({
  name,
  title,
  description,
  inputSchema,
  outputSchema,
  annotations: {
    title,
    readOnlyHint: true,
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
})) as Tool[];

/** With handlers of our own: the gate validates input itself, in the same words for every interface. */
export function createMcpServer(gate: Gate): McpServer {
  const mcp = new McpServer(SERVER_INFO);
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler('tools/list', () => ({ tools: LISTED }));
  mcp.server.setRequestHandler('tools/call', ({ params }) => callTool(gate, params));
  return mcp;
}

export function callTool(gate: Gate, params: { name: string; arguments?: unknown }): CallToolResult {
  const tool = TOOLS.find(({ name }) => name === params.name);
  if (!tool) {
    throw new ProtocolError(
      INVALID_PARAMS,
      `unknown tool; there are ${TOOLS.map(({ name }) => name).join(', ')}`,
    );
  }
  try {
    const result = gate[tool.operation](params.arguments ?? {});
    return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: result };
  } catch (caught) {
    if (!(caught instanceof InvalidInputError)) throw caught;
    // A tool error and not a protocol error, so that the model sees it and can mend its call.
    return { content: [{ type: 'text', text: caught.message }], isError: true };
  }
}
