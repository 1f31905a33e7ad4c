// Serves `everything` or `conformance` on loopback with the official SDK, and prints the port. A path that ends
// in /sse opens a legacy stream; any other is Streamable HTTP.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';

const MODULES = {
  everything: '@modelcontextprotocol/server-everything/dist/server/index.js',
  conformance: './conformance.js',
};
const { createServer: createMcpServer } = await import(MODULES[process.argv[2]]);
const sessions = new Map();

async function connected(transport) {
  await createMcpServer().server.connect(transport);
  return transport;
}

function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    eventStore: new InMemoryEventStore(),
    retryInterval: 100,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  return connected(transport);
}

const http = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
  const { pathname, searchParams, hostname } = new URL(request.url, `http://${request.headers.host}`);
  if (hostname !== '127.0.0.1') return response.writeHead(403).end();
  if (pathname.endsWith('/messages')) {
    return sessions.get(searchParams.get('sessionId')).handlePostMessage(request, response);
  }
  if (pathname.endsWith('/sse')) {
    if (request.method !== 'GET') return response.writeHead(405).end();
    const transport = new SSEServerTransport(pathname.replace(/sse$/, 'messages'), response);
    sessions.set(transport.sessionId, transport);
    return connected(transport);
  }
  const transport = sessions.get(request.headers['mcp-session-id']) ?? (await newSession());
  await transport.handleRequest(request, response);
});
http.listen(0, '127.0.0.1', () => process.stdout.write(`${http.address().port}\n`));
process.stdin.resume().on('end', () => process.exit());
