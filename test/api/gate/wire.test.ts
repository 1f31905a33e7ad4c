import { status } from '@grpc/grpc-js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { check, session } from '../../../src/mandate/index.js';
import { MAX_INPUT_BYTES } from '../../../src/mandate/parse-input.js';
import { driftgate } from '../../support/cli.js';
import { grpcClient, mcpClient, send } from '../../support/gate-clients.js';
import { checkInput, modernRequest, sessionInput, toolCall } from '../../support/mandate-samples.js';
import { startTestGate } from './start-gate.js';

let gate;
beforeAll(async () => (gate = await startTestGate()));
afterAll(() => gate.close());

const post = (path, body, headers) => send(gate.listen.http, path, body, { headers });
const CALL = toolCall('drift_check', checkInput());
const spelt = (message, amount) => JSON.stringify(message).replace(':1200', `:${amount}`);

async function overStdio(...lines) {
  const { code, stdout } = await driftgate(['mandate', 'stdio'], { input: lines.join('\n') });
  expect(code).toBe(0);
  return stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

describe('JSON text', () => {
  const ROUNDED = '5000.0000000000000001';

  test('is not rounded by any interface', async () => {
    const message = `action.amount_minor must be a whole number from 0 to 2^53-1, in plain digits, not ${ROUNDED}`;
    const toolError = { isError: true, content: [{ text: message }] };
    const modern = modernRequest(CALL);
    expect(await post('/v1/check', spelt(checkInput(), ROUNDED))).toMatchObject({
      status: 400,
      body: { error: message, field: 'action.amount_minor' },
    });
    expect((await post('/mcp', spelt(CALL, ROUNDED))).body.result).toMatchObject(toolError);
    expect((await post('/mcp', spelt(modern.body, ROUNDED), modern.headers)).body.result).toMatchObject(
      toolError,
    );
    expect(await overStdio(spelt(CALL, ROUNDED))).toMatchObject([{ result: toolError }]);
    const cli = await driftgate(['mandate', 'check'], { input: spelt(checkInput(), ROUNDED) });
    expect(cli).toEqual({ code: 2, stdout: '', stderr: `driftgate: stdin: ${message}\n` });
  });

  test('with a duplicate key gets no verdict', async () => {
    const twice = '9000,"amount_minor":1';
    const message = expect.stringContaining('duplicate key "amount_minor"');
    expect(await post('/v1/check', spelt(checkInput(), twice))).toMatchObject({
      status: 400,
      body: { error: message },
    });
    expect(await post('/mcp', spelt(CALL, twice))).toMatchObject({
      status: 400,
      body: { error: { code: -32700, message } },
    });
    expect(await overStdio(spelt(CALL, twice))).toMatchObject([{ error: { code: -32700, message } }]);
  });

  test.each(['application/json', 'application/x-www-form-urlencoded', 'text/plain; charset=utf-8'])(
    'is read with a BOM, as %s',
    async (type) => {
      const reply = await post('/v1/check', `\ufeff${JSON.stringify(checkInput())}`, {
        'content-type': type,
      });
      expect(reply.body).toEqual(check(checkInput()));
    },
  );

  test('past the limits is refused', async () => {
    const announced = await post('/v1/session', '', { 'content-length': MAX_INPUT_BYTES + 1 });
    expect(announced).toMatchObject({
      status: 413,
      body: { error: expect.stringContaining(`${MAX_INPUT_BYTES} bytes`) },
    });
    expect((await post('/mcp', '['.repeat(100_000))).status).toBe(413);
  });
});

describe('MCP over HTTP', () => {
  test('answers a single POST that has no headers, in JSON', async () => {
    const { status, headers, body } = await post('/mcp', CALL);
    expect([status, headers['content-type']]).toEqual([200, 'application/json; charset=utf-8']);
    expect(body).toMatchObject({ jsonrpc: '2.0', id: 1, result: { structuredContent: check(checkInput()) } });
  });

  test('lists three annotated tools with both schemas', async () => {
    const client = await mcpClient(gate.listen);
    await client.close();
    expect(client.tools).toMatchObject(
      ['drift_check', 'drift_session', 'drift_explain'].map((name) => ({
        name,
        inputSchema: { type: 'object' },
        outputSchema: { type: 'object', required: expect.any(Array) },
        annotations: {
          readOnlyHint: true,
          destructiveHint: false,
          idempotentHint: true,
          openWorldHint: false,
        },
      })),
    );
  });

  test('keeps apart clients that use one id, while others shake hands and cancel it', async () => {
    const initialize = (protocolVersion) => ({
      jsonrpc: '2.0',
      id: 1,
      method: 'initialize',
      params: { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } },
    });
    const offers = [['2025-03-26'], ['2025-06-18'], ['2025-11-25'], ['2026-07-28', '2025-11-25']];
    await Promise.all(
      Array.from({ length: 40 }, async (_, index) => {
        const [offered, agreed = offered] = offers[index % offers.length];
        const input = checkInput({ amount_minor: index });
        const modern = modernRequest(toolCall('drift_check', input));
        const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: index } };
        expect((await post('/mcp', initialize(offered))).body.result.protocolVersion).toBe(agreed);
        const replies = await Promise.all([
          post('/mcp', [toolCall('drift_check', input)]),
          post('/mcp', modern.body, modern.headers),
          post('/mcp', cancel),
        ]);
        const answer = { body: { id: 1, result: { structuredContent: check(input) } } };
        expect(replies).toMatchObject([{ body: [answer.body] }, answer, { status: 202, body: '' }]);
      }),
    );
  });

  test('answers a batch in order', async () => {
    const notification = { jsonrpc: '2.0', method: 'notifications/initialized' };
    const { body } = await post('/mcp', [{ jsonrpc: '2.0', id: 'a', method: 'ping' }, notification, CALL]);
    expect(body).toMatchObject([
      { id: 'a', result: {} },
      { id: 1, result: { structuredContent: { verdict: 'ALLOW' } } },
    ]);
  });

  const modern = modernRequest(CALL);
  const future = modernRequest(CALL, '2099-01-01');
  test.each([
    ['an unknown tool', toolCall('constructor', {}), {}, 200, -32602],
    ['an unknown method', { ...CALL, method: 'tools/run' }, {}, 200, -32601],
    ['what is not JSON-RPC', checkInput(), {}, 400, -32600],
    ['an empty body', '', {}, 400, -32600],
    ['a batch that is too long', Array(101).fill(CALL), {}, 400, -32600],
    ['an unknown older revision', CALL, { 'mcp-protocol-version': '2020-01-01' }, 400, -32600],
    ['an unknown newer revision', future.body, future.headers, 400, -32022],
    ['missing headers', modern.body, {}, 400, -32020],
    [
      'a header that names another tool',
      modern.body,
      { ...modern.headers, 'mcp-name': 'drift_explain' },
      400,
      -32020,
    ],
    [
      'a header that names another method',
      modern.body,
      { ...modern.headers, 'mcp-method': 'ping' },
      400,
      -32020,
    ],
  ])('refuses %s', async (_name, body, headers, status, code) => {
    expect(await post('/mcp', body, headers)).toMatchObject({ status, body: { error: { code } } });
  });

  test.each([
    ['a result', CALL],
    ['a wrong field', toolCall('drift_check', checkInput({ at: '1' }), 'id')],
    ['no arguments', toolCall('drift_explain', undefined)],
    ['a list for arguments', toolCall('drift_check', [])],
    ['null for arguments', toolCall('drift_explain', null)],
  ])('a plain call with %s gets the reply that the SDK gives', async (_name, call) => {
    // A batch and an encoded name both take the way through the SDK.
    expect([(await post('/mcp', call)).body]).toEqual((await post('/mcp', [call])).body);
    const { body, headers } = modernRequest(call);
    const encodedName = { ...headers, 'mcp-name': `=?base64?${btoa(call.params.name)}?=` };
    expect((await post('/mcp', body, headers)).body).toEqual((await post('/mcp', body, encodedName)).body);
  });

  test('has no stream to GET', async () => {
    expect(await send(gate.listen.http, '/mcp')).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  });
});

test('MCP over stdio goes on after a bad line, and answers all before it exits', async () => {
  const calls = [2, 3].map((id) => JSON.stringify({ ...CALL, id }));
  const replies = await overStdio(
    '{',
    '{"id":1}',
    '\r',
    `${calls[0]}\r`,
    ' '.repeat(MAX_INPUT_BYTES + 1),
    calls[1],
  );
  const outcomes = replies.map(
    ({ id, error, result }) => `${id} ${error?.code ?? result.structuredContent.verdict}`,
  );
  expect(outcomes.sort()).toEqual(['1 -32600', '2 ALLOW', '3 ALLOW', 'null -32600', 'null -32700']);
});

describe('gRPC bytes', () => {
  function callRaw(bytes) {
    const { stub, close } = grpcClient(gate.listen);
    const { path, responseDeserialize } = stub.Check;
    return new Promise((resolve) =>
      stub.makeUnaryRequest(
        path,
        () => bytes(stub.Check.requestSerialize),
        responseDeserialize,
        {},
        (error, reply) => resolve(error ?? reply),
      ),
    ).finally(close);
  }
  const anyIntent = { allowed_intents: { values: [] } };

  test('two payees that differ in a broken byte are not taken for one', async () => {
    const reply = await callRaw((encode) => {
      const text = encode(checkInput({ payee_id: 'Y' }, { ...anyIntent, payee_id: 'X' })).toString('latin1');
      return Buffer.from(text.replace('\x01X', '\x01\xfe').replace('\x01Y', '\x01\xff'), 'latin1');
    });
    expect(reply).toMatchObject({
      code: status.INVALID_ARGUMENT,
      details: expect.stringMatching(/^mandate.payee_id .* not UTF-8/),
    });
  });

  test.each([
    ['a number for its values', Buffer.of(0x08, 5)],
    ['a bare string that parses as other fields', Buffer.from('hi')],
  ])('a list of intents with %s is not taken for an empty one', async (_, list) => {
    const mandate = Buffer.of(0x0a, list.length + 2, 0x3a, list.length, ...list);
    const reply = await callRaw((encode) => Buffer.concat([encode(checkInput({}, anyIntent)), mandate]));
    expect(reply).toMatchObject({
      code: status.INVALID_ARGUMENT,
      details: 'mandate.allowed_intents must be a google.protobuf.ListValue',
    });
  });

  test('a flood of tiny fields is refused', async () => {
    const emptyMandates = Buffer.alloc(3_200_000, Buffer.of(0x0a, 0));
    expect((await callRaw(() => emptyMandates)).details).toMatch(/too many fields/);
  });

  test('a real U+FFFD is just a character', async () => {
    const payee = { payee_id: 'a\ufffd' };
    expect(await callRaw((encode) => encode(checkInput(payee, { ...anyIntent, ...payee })))).toMatchObject({
      verdict: 'ALLOW',
    });
  });

  test('an amount past 2^53 is not rounded into range', async () => {
    const input = checkInput({ amount_minor: '9007199254740993' }, anyIntent);
    expect((await callRaw((encode) => encode(input))).details).toMatch(/^action.amount_minor must/);
  });

  test('that are cut short are the fault of the caller', async () => {
    const reply = await callRaw((encode) => encode(checkInput({}, anyIntent)).subarray(0, -1));
    expect(reply).toMatchObject({
      code: status.INVALID_ARGUMENT,
      details: 'the bytes are not a CheckRequest',
    });
  });
});

test('the OpenAPI document describes what each of its paths takes and gives', async () => {
  const { body: document } = await send(gate.listen.http, '/openapi.json');
  const isValid = ({ content }, value) => {
    const schema = document.components.schemas[content['application/json'].schema.$ref.split('/').at(-1)];
    return new AjvJsonSchemaValidator().getValidator(schema)(value).valid;
  };
  const inputs = {
    '/v1/check': checkInput({ at: 1, note: 'extra' }),
    '/v1/session': sessionInput(),
    '/v1/explain': undefined,
  };
  expect(Object.keys(document.paths)).toEqual(Object.keys(inputs));
  for (const [path, input] of Object.entries(inputs)) {
    const { requestBody, responses } = document.paths[path][input ? 'post' : 'get'];
    expect(isValid(responses[200], (await post(path, input)).body)).toBe(true);
    expect(isValid(responses[200], {})).toBe(false);
    if (!input) continue;
    expect([isValid(requestBody, input), isValid(requestBody, {})]).toEqual([true, false]);
    expect(isValid(responses[400], (await post(path, {})).body)).toBe(true);
  }
});

test('metrics count actions by interface, verdict and rule', async () => {
  const fresh = await startTestGate();
  const grpc = grpcClient(fresh.listen);
  expect((await send(fresh.listen.http, '/v1/session', sessionInput(4))).body).toEqual(
    session(sessionInput(4)),
  );
  await send(fresh.listen.http, '/mcp', toolCall('drift_check', checkInput({ at: 1 })));
  await grpc.call('drift_check', checkInput());
  await grpc.call('drift_check', {});
  grpc.close();
  await fresh.close();
  expect((await fresh.metrics()).match(/^driftgate_.* [1-9]$/gm).sort()).toEqual([
    'driftgate_gate_decisions_total{interface="grpc",verdict="ALLOW",rule="-"} 1',
    'driftgate_gate_decisions_total{interface="http",verdict="ALLOW",rule="-"} 2',
    'driftgate_gate_decisions_total{interface="http",verdict="DENY",rule="amount"} 1',
    'driftgate_gate_decisions_total{interface="http",verdict="DENY",rule="payee"} 1',
    'driftgate_gate_decisions_total{interface="mcp",verdict="DENY",rule="window"} 1',
    'driftgate_gate_refusals_total{reason="input"} 1',
  ]);
});
