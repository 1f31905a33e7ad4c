// Drives an official TypeScript client, `1` or `2`. See official-clients.ts for the line protocol.
import { createInterface } from 'node:readline';

const { Client, SSEClientTransport, StreamableHTTPClientTransport } =
  process.argv[2] === '2'
    ? await import('@modelcontextprotocol/client')
    : {
        ...(await import('@modelcontextprotocol/sdk/client/index.js')),
        ...(await import('@modelcontextprotocol/sdk/client/sse.js')),
        ...(await import('@modelcontextprotocol/sdk/client/streamableHttp.js')),
      };

async function use(client, job, report) {
  const options = { timeout: job.waitMs };
  if (job.nudge) client.ping(options).catch(() => undefined);
  const tools = [];
  let cursor;
  do {
    const page = await client.listTools(cursor === undefined ? undefined : { cursor }, options);
    tools.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  report.tools = tools;
  if (job.call) report.called = await client.callTool({ name: job.call, arguments: {} });
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const job = JSON.parse(line);
  const report = { id: job.id };
  const options = job.transport === 'stateless' ? { versionNegotiation: { mode: 'auto' } } : {};
  const client = new Client({ name: 'test', version: '1' }, options);
  const Transport = job.transport === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
  try {
    const transport = new Transport(new URL(job.url));
    await client.connect(transport);
    report.revision = transport.protocolVersion;
    report.instructions = client.getInstructions();
    await use(client, job, report);
  } catch (error) {
    report.error = `${error.message} ${JSON.stringify(error.data ?? '')}`;
    report.timedOut = /timed out/i.test(error.message);
  }
  await client.close();
  process.stdout.write(`${JSON.stringify(report)}\n`);
});
