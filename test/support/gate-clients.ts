import { execFile, spawn } from 'node:child_process';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { credentials, loadPackageDefinition, Metadata, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI, driftgate } from './cli.js';
import { projectPath } from './paths.js';

// Each client's `call(tool, input)` gives `{ result }`, or `{ error }` when the input was refused.

const operationOf = (tool) => tool.replace('drift_', '');
const methodOf = (tool) => operationOf(tool).replace(/^./, (letter) => letter.toUpperCase());

/** One HTTP exchange with no header but those given. */
export function send(
  address,
  path,
  body,
  { headers = {}, method = body === undefined ? 'GET' : 'POST' } = {},
) {
  return new Promise((resolve, reject) => {
    request(`http://${address}${path}`, { method, headers }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      resolve({ status: response.statusCode, headers: response.headers, body: text && JSON.parse(text) });
    })
      .on('error', reject)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

export function restClient({ http }) {
  return {
    async call(tool, input) {
      const { status, body } = await send(http, `/v1/${operationOf(tool)}`, input);
      expect([200, 400]).toContain(status);
      return status === 200 ? { result: body } : body;
    },
  };
}

export function cliClient() {
  return {
    async call(tool, input) {
      const args = ['mandate', operationOf(tool), '--json'];
      const { code, stdout, stderr } = await driftgate(args, { input: JSON.stringify(input) });
      if (code === 2 && stdout === '') return { error: stderr };
      const result = JSON.parse(stdout);
      expect(code).toBe(result.report?.denied > 0 ? 1 : 0);
      return { result };
    },
  };
}

function outcomeOf({ isError, content, structuredContent }) {
  if (isError) return { error: content[0].text };
  expect(JSON.stringify(structuredContent) === JSON.stringify(JSON.parse(content[0].text))).toBe(true);
  return { result: structuredContent };
}

/** The official TypeScript client; over stdio when there is no `http`. It checks results against their schema. */
export async function mcpClient({ http = undefined }, revision = undefined) {
  const options = revision && { versionNegotiation: { mode: { pin: revision } } };
  const client = new Client({ name: 'test', version: '1' }, options);
  await client.connect(
    http
      ? new StreamableHTTPClientTransport(new URL(`http://${http}/mcp`))
      : new StdioClientTransport({
          command: process.execPath,
          args: [CLI, 'mandate', 'stdio'],
          maxBufferSize: 2 ** 26,
        }),
  );
  return {
    tools: (await client.listTools()).tools,
    call: async (name, input) => outcomeOf(await client.callTool({ name, arguments: input })),
    close: () => client.close(),
  };
}

/** The official Python client. `mode` is `legacy` or `auto`. */
export async function pythonClient({ http }, mode) {
  const script = projectPath('test/support/gate-client.py');
  const child = spawn('python-mcp', [script, `http://${http}/mcp`, mode], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  return {
    revision: await next(),
    async call(name, input) {
      child.stdin.write(`${JSON.stringify([name, input])}\n`);
      return outcomeOf(await next());
    },
    close: () => child.stdin.end(),
  };
}

function plainValue({ numberValue, stringValue, listValue, structValue }) {
  if (listValue) return listValue.values.map(plainValue);
  if (!structValue) return numberValue ?? stringValue;
  return Object.fromEntries(
    Object.entries(structValue.fields).map(([key, value]) => [key, plainValue(value)]),
  );
}

function withPlainDetail(decision) {
  if (!decision.detail) return decision;
  const entries = Object.entries(decision.detail).map(([key, value]) => [key, plainValue(value)]);
  return { ...decision, detail: Object.fromEntries(entries) };
}

/** A client made from the proto file that we ship. */
export function grpcClient({ grpc }, authorization = undefined) {
  const file = projectPath('proto/driftgate/mandate/v1/mandate.proto');
  const definition = loadSync(file, { keepCase: true, longs: Number, arrays: true, objects: true });
  const { MandateGate } = loadPackageDefinition(definition).driftgate.mandate.v1;
  const stub = new MandateGate(grpc, credentials.createInsecure(), { 'grpc.max_receive_message_length': -1 });
  const metadata = new Metadata();
  if (authorization) metadata.set('authorization', authorization);
  return {
    stub,
    call(tool, { mandate, ...rest }) {
      const values = mandate?.allowed_intents?.map((stringValue) => ({ stringValue }));
      const message = { ...rest, mandate: mandate && { ...mandate, allowed_intents: values && { values } } };
      return new Promise((resolve, reject) =>
        stub[methodOf(tool)](message, metadata, (error, reply) => {
          if (error)
            return error.code === status.INVALID_ARGUMENT ? resolve({ error: error.details }) : reject(error);
          const { decisions } = reply;
          resolve({
            result: decisions
              ? { ...reply, decisions: decisions.map(withPlainDetail) }
              : withPlainDetail(reply),
          });
        }),
      );
    },
    close: () => stub.close(),
  };
}

export function grpcurl(args, input = '') {
  return new Promise((resolve) => {
    const child = execFile('grpcurl', ['-plaintext', '-emit-defaults', ...args], (error, stdout, stderr) =>
      resolve({ failed: Boolean(error), stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}

/** grpcurl, which learns the service by reflection. */
export function grpcurlClient({ grpc }) {
  // Protobuf's JSON writes an int64 as a string, and an unset message as null.
  const revive = (key, value) => (key === 'at' ? Number(value) : (value ?? undefined));
  return {
    async call(tool, input) {
      const method = `driftgate.mandate.v1.MandateGate/${methodOf(tool)}`;
      const { failed, stdout, stderr } = await grpcurl(['-d', '@', grpc, method], JSON.stringify(input));
      return failed ? { error: stderr } : { result: JSON.parse(stdout, revive) };
    },
  };
}
