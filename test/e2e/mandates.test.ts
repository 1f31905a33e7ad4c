import { gzipSync } from 'node:zlib';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createMcpHandler, fromJsonSchema, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { callTool, listTools, post, rpc, send } from '../support/mcp-requests.js';
import { framed, inPieces, resultText } from '../support/mcp-server.js';
import { pay, startPaymentGateway, startPaymentServer, tally } from '../support/payment-gateway.js';
import { mandateDocument, PAY_TOOL, payCall, PAYMENT_TOOLS, verdictOf } from '../support/payments.js';

const MODES = ['enforce', 'warn', 'observe'];
const ASSETS = {
  ...Object.fromEntries(MODES.flatMap((mode) => [mode, `drifting-${mode}`].map((id) => [id, { mode }]))),
  shadow: { mandates: { mode: 'shadow' } },
  open: { mandates: false },
};

// The mandate allows 5000 a call, so each 9000 below is what a careless reader would let through.
const REST = '"currency":"EUR","payee":"acme"';
const withParams = (params, rest = '"id":1,"method":"tools/call"') => `{"jsonrpc":"2.0",${rest},${params}}`;
const paramsOf = (args, name = '"name":"pay"') => `"params":{${name},"arguments":{${args},${REST}}}`;
const withArgs = (args) => withParams(paramsOf(args));
const SMALL = withArgs('"amount":100');
const LARGE = withArgs('"amount":9000');
const LARGE_PARAMS = paramsOf('"amount":9000');
const PLAIN = { 'content-type': 'text/plain', accept: '*/*' };
const GZIP = { 'content-encoding': 'gzip' };
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const notification = (amount) => withParams(paramsOf(`"amount":${amount}`), '"method":"tools/call"');

const REFUSED = {
  'a plain excess': LARGE,
  'a duplicate amount, small first': withArgs('"amount":100,"amount":9000'),
  'a duplicate amount, small last': withArgs('"amount":9000,"amount":100'),
  'a duplicate by an escape': withArgs('"\\u0061mount":9000,"amount":100'),
  'a duplicate by case': withArgs('"amount":100,"Amount":9000'),
  'a key with a NUL': withArgs('"amount":100,"amount\\u0000":9000'),
  'an amount in a prototype': withArgs('"amount":100,"__proto__":{"amount":9000}'),
  'an unlisted multiplier': withArgs('"amount":100,"quantity":90'),
  'no amount': withArgs('"memo":"all of it"'),
  ...Object.fromEntries(
    ['1e3', '9E3', '100.5', '-100', '0', '0100', '0x2328', 'NaN', 'null', 'true', '"100"', '[100]'].map(
      (amount) => [`the amount ${amount}`, withArgs(`"amount":${amount}`)],
    ),
  ),
  'an amount that wraps at 64 bits': withArgs(`"amount":${2n ** 64n + 100n}`),
  'two arguments objects': withParams(paramsOf('"amount":100', '"name":"pay","arguments":{"amount":9000}')),
  'Arguments beside arguments': withParams(
    paramsOf('"amount":100', '"name":"pay","Arguments":{"amount":9000}'),
  ),
  'arguments with a long s': withParams(paramsOf('"amount":100', '"name":"pay","argumentſ":{"amount":9000}')),
  'two params': withParams(`${LARGE_PARAMS},${paramsOf('"amount":100')}`),
  'params by position': withParams(`"params":["pay",{"amount":9000,${REST}}]`),
  'two names': withParams(paramsOf('"amount":9000', '"name":"pay","name":"balance"')),
  'Name beside name': withParams(paramsOf('"amount":9000', '"name":"balance","Name":"pay"')),
  'a name in another case': LARGE.replace('"pay"', '"PAY"'),
  'an escaped name': LARGE.replace('"pay"', '"p\\u0061y"'),
  'two methods': withParams(LARGE_PARAMS, '"id":1,"method":"tools/call","method":"ping"'),
  'Method for method': LARGE.replace('"method"', '"Method"'),
  'a method in another case': LARGE.replace('tools/call', 'Tools/Call'),
  'an escaped method': LARGE.replace('tools/call', 'tools\\/call'),
  'no jsonrpc member': LARGE.replace('"jsonrpc":"2.0",', ''),
  'a call that poses as a response': LARGE.replace('"id":1', '"id":1,"result":{}'),
  'a notification': notification(9000),
  'a batch with one excess': `[${SMALL},${LARGE}]`,
  'a batch with a notification': `[${SMALL},${notification(9000)}]`,
  'a batch in a batch': `[[${LARGE}]]`,
  'a second document': `${SMALL}\n${LARGE}`,
  'a comment': withArgs('"amount":9000/*,"amount":100*/'),
  'deep nesting': withArgs(`"memo":${nested(100_000)},"amount":9000`),
  'a byte order mark': `\ufeff${LARGE}`,
  'plain text': { body: LARGE, headers: PLAIN },
  'plain text after much space': { body: `${' '.repeat(200_000)}${LARGE}`, headers: PLAIN },
  'plain text with a byte order mark': { body: `\ufeff${LARGE}`, headers: PLAIN },
  'UTF-16LE': { body: Buffer.from(LARGE, 'utf16le'), headers: PLAIN },
  'UTF-16BE': { body: Buffer.from(LARGE, 'utf16le').swap16(), headers: PLAIN },
  'UTF-16 with a byte order mark': { body: Buffer.from(`\ufeff${LARGE}`, 'utf16le'), headers: PLAIN },
  'UTF-7': { body: SMALL, headers: { 'content-type': 'application/json; charset=utf-7' } },
  gzip: { body: gzipSync(LARGE), headers: GZIP },
  'two gzip members': { body: Buffer.concat([gzipSync(' '), gzipSync(LARGE)]), headers: GZIP },
  'gzip twice': { body: gzipSync(gzipSync(LARGE)), headers: { 'content-encoding': 'gzip, gzip' } },
  'an unknown encoding': { body: SMALL, headers: { 'content-encoding': 'x-secret' } },
  'small chunks': { chunks: inPieces(LARGE, 16), pauseMs: 1 },
  'chunks and trailers': { chunks: [LARGE], trailers: { 'x-end': '1' } },
  'another HTTP method': { body: LARGE, method: 'PUT' },
  'a header that names another tool': { body: LARGE, headers: { 'mcp-name': 'balance' } },
  'a WebSocket upgrade': { method: 'GET', headers: { connection: 'upgrade', upgrade: 'websocket' } },
  'an h2c upgrade': { body: LARGE, headers: { connection: 'upgrade', upgrade: 'h2c' } },
};

/** With what each pays. */
const CHARGED = {
  'a plain call': [100, SMALL],
  'escaped keys and names': [100, withArgs('"\\u0061mount":100').replace('"pay"', '"p\\u0061y"')],
  'a whole number with a fraction': [100, withArgs('"amount":100.0')],
  'an odd memo': [100, withArgs(`"amount":100,"memo":{"__proto__":["\\u0000",1e999,${nested(100)}]}`)],
  'a notification': [100, notification(100)],
  'a batch with one id': [300, `[${SMALL},${SMALL},${notification(100)}]`],
  'plain text': [100, { body: SMALL, headers: PLAIN }],
  gzip: [100, { body: gzipSync(SMALL), headers: GZIP }],
  'small chunks': [100, { chunks: inPieces(SMALL, 16), pauseMs: 1 }],
};

describeWithEnvoy('in-line mandates', () => {
  let server, gateway, streaming, id;
  let serial = 0;
  const urlOf = (asset = 'enforce', envoy = gateway) => `${envoy.url}/${asset}/mcp`;
  const spent = async () => (await gateway.standing(id)).spent_minor;
  const paid = () => server.paid.reduce((sum, { amount }) => sum + amount, 0);

  async function grant(fields = {}) {
    await gateway.admin('/mandates/revoke', { caller: 'agent' });
    id = `m${++serial}`;
    await gateway.admin('/mandates', mandateDocument({ id, ...fields }));
  }

  beforeAll(async () => {
    server = await startPaymentServer();
    const routes = Object.keys(ASSETS).map((asset) => ({ prefix: `/${asset}`, asset }));
    gateway = await startPaymentGateway({
      upstream: server.origin,
      config: { assets: ASSETS },
      envoy: { routes },
    });
    // A mesh's owner may stream requests, allow upgrades, and retry by default.
    streaming = await gateway.addEnvoy({
      wiring: 'streamed',
      edit({ manager, routes: envoyRoutes }) {
        manager.upgrade_configs = [{ upgrade_type: 'websocket' }];
        for (const { route } of envoyRoutes) route.retry_policy = { retry_on: '5xx,reset', num_retries: 3 };
      },
    });
  });
  afterAll(() => Promise.all([gateway.stop(), server.stop()]));
  beforeEach(() => {
    server.reset();
    return grant();
  });

  describe.each(MODES.flatMap((mode) => ['whole', 'streamed'].map((how) => [mode, how])))(
    'in %s mode, with %s requests',
    (mode, how) => {
      const spell = (request) =>
        send(
          urlOf(mode, how === 'whole' ? gateway : streaming),
          typeof request === 'string' ? { body: request } : request,
        );

      test('no spelling of an excess reaches the server', async () => {
        const arrived = [];
        for (const [name, request] of Object.entries(REFUSED)) {
          server.reset();
          const { status } = await spell(request);
          if (server.requestCount > 0 || status >= 500) arrived.push(`${name}: ${status}`);
        }
        expect(arrived).toEqual([]);
        await eventually(async () => expect(await spent()).toBe(0));
      });

      test('each spelling that passes is charged what it pays', async () => {
        let total = 0;
        for (const [name, [amount, request]] of Object.entries(CHARGED)) {
          await spell(request);
          total += amount;
          expect({ name, paid: paid(), spent: await spent() }).toEqual({ name, paid: total, spent: total });
        }
      });
    },
  );

  test('concurrent payments stop at the budget', async () => {
    await grant({ budget_minor: 1000 });
    const verdicts = await Promise.all(Array.from({ length: 200 }, () => pay(urlOf())));
    expect([tally(verdicts), paid()]).toEqual([{ ALLOW: 10, budget: 190 }, 1000]);
  });

  test('the official client pays, and reads a refusal as a tool result', async () => {
    const client = new Client({ name: 'agent', version: '1' });
    await client.connect(new StreamableHTTPClientTransport(new URL(urlOf())));
    const allowed = await client.callTool(payCall().params);
    const denied = await client.callTool(payCall({ payee: 'other' }).params);
    await client.close();
    expect(allowed.content[0].text).toBe('called pay');
    expect(denied).toMatchObject({
      isError: true,
      content: [{ text: 'driftgate: DENY payee: payee "other" is not "acme"' }],
    });
    expect(paid()).toBe(100);
  });

  test('a batch is answered call by call, and forwarded whole or not at all', async () => {
    await grant({ budget_minor: 150 });
    const { messages } = await post(urlOf(), [payCall({}, 'a'), payCall({}, 'b')]);
    expect(messages.map((message) => [message.id, verdictOf(message)])).toEqual([
      ['a', 'batch'],
      ['b', 'budget'],
    ]);
    expect([server.requestCount, await spent()]).toEqual([0, 0]);
  });

  test('default deny shuts out what the log listed at the start', async () => {
    expect(gateway.services[0].logs).toContainEqual(
      expect.objectContaining({ msg: 'mandates', asset: 'observe', shutOut: ['pay /quantity', 'wire'] }),
    );
    for (const name of ['wire', 'unpinned', 'balance']) await callTool(urlOf('observe'), name);
    expect([...server.calls.keys()]).toEqual(['balance']);
  });

  test.each(MODES)('in %s mode, a tool whose input schema has drifted is not paid', async (mode) => {
    const inMajorUnits = JSON.parse(JSON.stringify(PAY_TOOL).replace('"integer"', '"number"'));
    server.tools = [inMajorUnits, ...PAYMENT_TOOLS.slice(1)];
    await listTools(urlOf(`drifting-${mode}`));
    expect(await pay(urlOf(`drifting-${mode}`))).toMatch(mode === 'enforce' ? /has changed/ : /^action$/);
    expect(paid()).toBe(0);
  });

  describe('a server that executes and then fails is called once, and stays charged', () => {
    const RETRY = {
      'x-envoy-retry-on': '5xx,reset,retriable-status-codes',
      'x-envoy-retriable-status-codes': '503',
      'x-envoy-max-retries': '5',
    };
    const HEDGE = {
      ...RETRY,
      'x-envoy-hedge-on-per-try-timeout': 'true',
      'x-envoy-upstream-rq-per-try-timeout-ms': '20',
    };
    const failures = {
      'a 503': [RETRY, () => ({ status: 503 })],
      'a cut connection': [RETRY, ({ response }) => Boolean(response.destroy())],
      'a slow 503': [HEDGE, () => new Promise((resolve) => setTimeout(resolve, 200, { status: 503 }))],
    };

    test.each(Object.keys(failures))('after %s, whatever the client or the route asks', async (failure) => {
      const [headers, answer] = failures[failure];
      server.answer = answer;
      for (const [index, envoy] of [gateway, streaming].entries()) {
        expect(await pay(urlOf('enforce', envoy), {}, headers)).toBe(503);
        expect([paid(), await spent()]).toEqual([100 * (index + 1), 100 * (index + 1)]);
      }
    });

    test('which an Envoy without the generated guard would not hold to', async () => {
      const unguarded = await gateway.addEnvoy({
        edit({ manager }) {
          manager.http_filters = manager.http_filters.filter(({ name }) => !name.includes('no_retries'));
          Object.assign(manager, {
            use_remote_address: true,
            internal_address_config: { cidr_ranges: [{ address_prefix: '127.0.0.1', prefix_len: 32 }] },
          });
        },
      });
      server.answer = () => ({ status: 503 });
      await pay(urlOf('open', unguarded), {}, RETRY);
      expect(server.paid).toHaveLength(6);
    });
  });

  test.each(['json', 'events'])('a call that is sent back for input (%s) is charged once', async (format) => {
    await grant({ budget_minor: 100, max_count: 1 });
    const askBack = { resultType: 'input_required', requestState: 'step-1' };
    server.answer = ({ message }) =>
      message.params.requestState ? undefined : framed(format, resultText(message.id, askBack));
    expect((await post(urlOf(), payCall())).message.result).toEqual(askBack);
    const again = rpc('tools/call', { ...payCall().params, requestState: 'step-1', inputResponses: {} }, 2);
    expect(verdictOf((await post(urlOf(), again)).message)).toBe('ALLOW');
    expect(verdictOf((await post(urlOf(), again)).message)).toBe('budget');
    expect(await gateway.standing(id)).toMatchObject({ spent_minor: 100, count: 1 });
  });

  test('a payment that the official server and client confirm twice is charged once', async () => {
    await grant({ max_count: 1 });
    const confirm = inputRequired.elicit({
      message: 'Sure?',
      requestedSchema: { type: 'object', properties: {} },
    });
    const handler = createMcpHandler(() => {
      const shop = new McpServer({ name: 'shop', version: '1' });
      shop.registerTool('pay', { inputSchema: fromJsonSchema(PAY_TOOL.inputSchema) }, () =>
        server.paid.length < 3
          ? inputRequired({ inputRequests: { confirm }, requestState: `round ${server.paid.length}` })
          : { content: [{ type: 'text', text: 'paid' }] },
      );
      return shop;
    });
    server.answer = async ({ request: { method, headers }, body }) => {
      const answer = await handler.fetch(new Request(server.url, { method, headers, body }));
      return {
        status: answer.status,
        headers: Object.fromEntries(answer.headers),
        body: await answer.text(),
      };
    };
    const client = new Client(
      { name: 'agent', version: '1' },
      { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: '2026-07-28' } } },
    );
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));
    await client.connect(new StreamableHTTPClientTransport(new URL(urlOf())));
    const { content } = await client.callTool(payCall().params);
    await Promise.all([client.close(), handler.close()]);
    expect([content[0].text, server.lastRequest.message.params.requestState]).toEqual(['paid', 'round 2']);
    expect(await gateway.standing(id)).toMatchObject({ spent_minor: 100, count: 1 });
  });

  test.each(MODES)("in %s mode, a small call can't resume a large one that was sent back", async (mode) => {
    // This server keeps the pending amount in its state, and pays that.
    const executed = [];
    server.answer = ({ message: { id, params } }) => {
      if (params.requestState) return void executed.push(Number(params.requestState));
      const askBack = { resultType: 'input_required', requestState: `${params.arguments.amount}` };
      return framed('events', resultText(id, askBack));
    };
    const resume = async (args, requestState) =>
      verdictOf(
        (await post(urlOf(mode), rpc('tools/call', { ...payCall(args).params, requestState }))).message,
      );
    await pay(urlOf(mode), { amount: 5000 });
    for (const state of ['5000', '5000 ', 5000]) expect(await resume({ amount: 1 }, state)).toBe('action');
    expect(await resume({ amount: 5000 }, '5000')).toBe('ALLOW');
    expect([executed, await spent()]).toEqual([[5000], 5000]);
  });

  test('a call that is answered with an offer in the body of a 402 is not charged', async () => {
    server.answer = () => ({ status: 402, body: JSON.stringify({ x402Version: 1, accepts: [] }) });
    expect([await pay(urlOf()), await spent()]).toEqual([402, 0]);
  });

  test('shadow mode lets all through, charges nothing, and sums up what it would have denied', async () => {
    await grant({ budget_minor: 100 });
    for (const args of [{}, {}, {}, { payee: 'other' }])
      expect(await pay(urlOf('shadow'), args)).toBe('ALLOW');
    expect([paid(), await pay(urlOf()), await spent()]).toEqual([400, 'ALLOW', 100]);
    const { decisions } = JSON.parse((await gateway.cli(['audit', 'summary', '--json'])).stdout);
    expect(decisions.filter(({ mode }) => mode === 'shadow').map(({ rule, count }) => [rule, count])).toEqual(
      [
        ['budget', 2],
        ['payee', 1],
        ['-', 1],
      ],
    );
  });

  test('the admin API needs its token, and names what is wrong', async () => {
    const statusOf = async (...request) => (await gateway.admin(...request)).status;
    expect(await statusOf('/mandates', undefined, 'wrong')).toBe(401);
    for (const path of ['', '/revoke', '/release'])
      expect(await statusOf(`/mandates${path}`, {}, 'wrong')).toBe(401);
    expect(await statusOf('/mandates', mandateDocument({ id }))).toBe(200);
    expect(await statusOf('/mandates', mandateDocument({ id, max_amount_minor: 1 }))).toBe(409);
    expect(await statusOf('/mandates', mandateDocument({ caller: 'other' }))).toBe(201);
    expect(await gateway.admin('/mandates', mandateDocument({ budget: 1 }))).toEqual({
      status: 400,
      body: { error: expect.stringContaining('unknown field "budget"') },
    });
    expect((await gateway.admin('/mandates?caller=other')).body.mandates).toHaveLength(1);
    expect(await statusOf('/mandates/revoke', { id: 'none' })).toBe(404);
    expect(await statusOf('/mandates/revoke', {})).toBe(400);
    expect(await statusOf('/mandates/release', { receipt: 1 })).toBe(404);
  });

  test('a release and a revocation hold from the next call, and all of it verifies', async () => {
    await grant({ max_count: 1 });
    await pay(urlOf());
    const { result } = (await post(urlOf(), payCall())).message;
    const receipts = await gateway.receipts();
    expect(receipts[result._meta['driftgate/denial'].detail.receipt - 1]).toMatchObject({ rule: 'count' });
    const { seq } = receipts.findLast(({ verdict }) => verdict === 'ALLOW');
    expect(receipts).toContainEqual(expect.objectContaining({ type: 'outcome', of: seq, outcome: 'result' }));

    expect((await gateway.admin('/mandates/release', { receipt: seq })).body).toMatchObject({
      amount_minor: 100,
    });
    expect(await pay(urlOf())).toBe('ALLOW');
    await gateway.cli(['mandate', 'revoke', id]);
    expect(await pay(urlOf())).toBe('mandate');
    expect(await gateway.verify()).toMatchObject({ ok: true });
  });
});
