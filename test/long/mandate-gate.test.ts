import { MAX_ACTIONS, session } from '../../src/mandate/index.js';
import { cliClient, grpcClient, grpcurlClient, mcpClient, restClient } from '../support/gate-clients.js';
import { expectRefusals, expectVectors, fitsProtobuf, invalidInputs } from '../support/gate-vectors.js';
import { startService } from '../support/gateway.js';
import { sessionInput } from '../support/mandate-samples.js';
import { describeNeeding, describeWithShared } from '../support/requirements.js';

const TIMEOUT_MS = 600_000;

let service;
beforeAll(async () => (service = await startService()));
afterAll(() => service.stop());

describeWithShared('mandate')('every reference case', () => {
  test(
    'through the command line',
    async () => {
      await expectVectors(cliClient());
      await expectRefusals(cliClient(), invalidInputs());
    },
    TIMEOUT_MS,
  );

  describeNeeding('grpcurl')('through grpcurl', () => {
    test(
      'that protobuf can hold',
      async () => {
        await expectVectors(grpcurlClient(service.listen));
        await expectRefusals(grpcurlClient(service.listen), invalidInputs().filter(fitsProtobuf));
      },
      TIMEOUT_MS,
    );
  });
});

test.each([
  ['REST', restClient],
  ['MCP', (listen) => mcpClient(listen)],
  ['MCP 2026-07-28', (listen) => mcpClient(listen, '2026-07-28')],
  ['MCP over stdio', () => mcpClient({})],
  ['gRPC', grpcClient],
  ['the command line', cliClient],
])(
  '%s takes the longest session, and no longer one',
  async (_name, connect) => {
    const client = await connect(service.listen);
    const input = sessionInput(MAX_ACTIONS);
    const { result } = await client.call('drift_session', input);
    const { error } = await client.call('drift_session', sessionInput(MAX_ACTIONS + 1));
    await client.close?.();

    const expected = session(input);
    expect(result.report).toEqual(expected.report);
    expect(result.decisions).toHaveLength(MAX_ACTIONS);
    expect(result.decisions.slice(-3)).toEqual(expected.decisions.slice(-3));
    expect(error).toContain('actions must hold at most 100000');
  },
  TIMEOUT_MS,
);
