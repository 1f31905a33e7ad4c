import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as library from '../../../src/mandate/index.js';
import {
  cliClient,
  grpcClient,
  grpcurl,
  grpcurlClient,
  mcpClient,
  pythonClient,
  restClient,
} from '../../support/gate-clients.js';
import { expectRefusals, expectVectors, fitsProtobuf, invalidInputs } from '../../support/gate-vectors.js';
import { startService } from '../../support/gateway.js';
import { checkInput, sessionInput } from '../../support/mandate-samples.js';
import { describeNeeding, describeWithShared } from '../../support/requirements.js';

let service;
beforeAll(async () => (service = await startService()));
afterAll(() => service.stop());

const describeVectors = describeWithShared('mandate');
const describePython = describeNeeding('python-mcp');
const describeGrpcurl = describeNeeding('grpcurl');

const libraryClient = () => ({
  call(tool, input) {
    try {
      return { result: library[tool.replace('drift_', '')](input) };
    } catch (error) {
      return { error: error instanceof library.InvalidInputError && error.message };
    }
  },
});

const hasOnlyStringIntents = ({ tag }) => !tag.endsWith('number-item');

// Clients that start a process for each call take a sample here, and every case in test/long.
const INTERFACES = [
  { name: 'the library', connect: libraryClient },
  { name: 'REST', connect: restClient },
  { name: 'MCP, with a handshake', connect: (listen) => mcpClient(listen) },
  { name: 'MCP 2026-07-28', connect: (listen) => mcpClient(listen, '2026-07-28') },
  { name: 'MCP over stdio', connect: () => mcpClient({}) },
  { name: 'MCP 2026-07-28 over stdio', connect: () => mcpClient({}, '2026-07-28') },
  {
    name: 'the Python client, with a handshake',
    connect: (listen) => pythonClient(listen, 'legacy'),
    group: describePython,
  },
  { name: 'the Python client', connect: (listen) => pythonClient(listen, 'auto'), group: describePython },
  { name: 'gRPC', connect: grpcClient, sendable: (one) => fitsProtobuf(one) && hasOnlyStringIntents(one) },
  { name: 'grpcurl', connect: grpcurlClient, sendable: fitsProtobuf, every: 4, group: describeGrpcurl },
  { name: 'the command line', connect: cliClient, every: 24 },
];

for (const { name, connect, sendable = () => true, every = 1, group = describe } of INTERFACES) {
  group(`the gate through ${name}`, () => {
    let client;
    beforeAll(async () => (client = await connect(service.listen)));
    afterAll(() => client.close?.());

    test('serves all three tools', async () => {
      const late = checkInput({ at: 2001 });
      expect(await client.call('drift_check', late)).toEqual({ result: library.check(late) });
      expect(await client.call('drift_session', sessionInput())).toEqual({
        result: library.session(sessionInput()),
      });
      expect(await client.call('drift_explain', {})).toEqual({ result: library.explain() });
    });

    test('takes an unset amount for missing, not for zero', async () => {
      const { error } = await client.call('drift_check', checkInput({ amount_minor: undefined }));
      expect(error).toContain('action.amount_minor is missing');
    });

    describeVectors('on the reference data', () => {
      test('gives every result', () => expectVectors(client, every));
      test('refuses each invalid input by field', () =>
        expectRefusals(client, invalidInputs(every).filter(sendable)));
    });
  });
}

describePython('the Python client', () => {
  test.each([
    ['legacy', '2025-11-25'],
    ['auto', '2026-07-28'],
  ])('in %s mode speaks %s', async (mode, revision) => {
    const client = await pythonClient(service.listen, mode);
    client.close();
    expect(client.revision).toBe(revision);
  });
});

describeGrpcurl('grpcurl', () => {
  test('finds the service and its health', async () => {
    const { grpc } = service.listen;
    expect((await grpcurl([grpc, 'list'])).stdout).toBe(
      'driftgate.mandate.v1.MandateGate\ngrpc.health.v1.Health\n',
    );
    const health = await grpcurl([grpc, 'grpc.health.v1.Health/Check']);
    expect(JSON.parse(health.stdout)).toEqual({ status: 'SERVING' });
  });
});

test('version 1 of the TypeScript SDK accepts the schemas and the results', async () => {
  const client = new OlderClient({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(`http://${service.listen.http}/mcp`)));
  await client.listTools();
  const { structuredContent } = await client.callTool({ name: 'drift_session', arguments: sessionInput() });
  await client.close();
  expect(structuredContent).toEqual(library.session(sessionInput()));
});
