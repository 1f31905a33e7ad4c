import zlib from 'node:zlib';
import { APPROVED, DRIFTED, harness, rpc, tool } from './harness.js';

const call = (name, id = 1) => rpc('tools/call', { name }, id);
const allowed = call('find');

test('a refusal bears the id as it was written, and the class', async () => {
  const { open } = harness();
  const { proxy } = await open({ body: call('new').replace('"id":1', '"id":9007199254740993') });
  expect(proxy.local.status).toBe(200);
  expect(proxy.local.json).toMatch(
    /^\{"jsonrpc":"2.0","id":9007199254740993,"error".*"class":"unpinned_tool"/,
  );
});

test('a batch is refused whole, with an error for each id', async () => {
  const { body } = await harness().refusalOf(`[${allowed},${call('new', 'b')}]`);
  expect(body.map(({ id, error }) => [id, error.data.class])).toEqual([
    [1, 'unpinned_tool'],
    ['b', 'unpinned_tool'],
  ]);
});

test('a legacy client, which ignores a successful POST, gets 403', async () => {
  const refusal = await harness().refusalOf(call('new'), { ':path': '/messages?sessionId=1', accept: '*/*' });
  expect(refusal.status).toBe(403);
});

test.each([
  ['a notification', '{"method":"tools/call","params":{"name":"new"}}', {}],
  ['another content type', call('new'), { 'content-type': 'text/plain', accept: '*/*' }],
  ['a BOM', `\ufeff${call('new')}`, { accept: '*/*' }],
  ['UTF-16', Buffer.from(call('new'), 'utf16le'), { accept: '*/*' }],
  ['a comment', `/**/${call('new')}`, { accept: '*/*' }],
  ['UTF-7', allowed, { 'content-type': 'application/json; charset=utf-7' }],
  ['broken UTF-8', Buffer.from(rpc('tools/call', { name: 'find', 'n\xffame': 'new' }), 'latin1'), {}],
  ['an escaped method', call('new').replace('tools/call', 'tools\\/c\\u0061ll'), {}],
  ['a method in another case', call('new').replace('tools/call', 'Tools/Call '), {}],
  ['a method in an array', call('new').replace('"tools/call"', '["tools/call"]'), {}],
  ['a duplicate method', call('new').replace('"params"', '"method":"ping","params"'), {}],
  ['a duplicate name', allowed.replace('"name"', '"name":"new","name"'), {}],
  ['a name in another case', allowed.replace('"name"', '"NAME":"new","name"'), {}],
  ['params in another case', allowed.replace('"params"', '"paramſ":{"name":"new"},"params"'), {}],
  ['params by position', rpc('tools/call', ['new']), {}],
  ['a nested batch', `[[${call('new')}]]`, {}],
  ['a second value', `${allowed}\n${call('new')}`, {}],
  ['a second value in a later chunk', [allowed, call('new')], {}],
  ['compression', zlib.gzipSync(call('new')), { 'content-encoding': 'gzip' }],
  ['unknown compression', allowed, { 'content-encoding': 'zstd' }],
  ['a contradicting method header', rpc('ping'), { 'mcp-method': 'tools/call' }],
  ['a contradicting name header', allowed, { 'mcp-name': 'new' }],
  ['an upgrade', '', { upgrade: 'websocket' }],
])('%s is refused in enforce, and passes in observe', async (_, body, headers) => {
  const [response] = [(await harness().refusalOf(body, headers)).body].flat();
  expect(response.error.message).toMatch(/^driftgate: /);
  const observing = harness({ mode: 'observe' });
  expect(await observing.refusalOf(body, headers)).toBeUndefined();
  expect(observing.findings).not.toEqual([]);
});

test.each([
  ['an approved call in chunks', [allowed.slice(0, 9), allowed.slice(9), '\n'], {}],
  ['a compressed one', [zlib.gzipSync(allowed)], { 'content-encoding': 'gzip' }],
  ['headers that agree', [allowed], { 'mcp-method': 'tools/call', 'mcp-name': '=?base64?ZmluZA==?=' }],
  ['a response to the server', ['{"jsonrpc":"2.0","id":1,"result":{}}'], {}],
  ['a token request', ['grant_type=', 'refresh_token'], { accept: 'application/json' }],
  ['a client registration', ['{"client_name":"a","Client_Name":"b"}'], { accept: '*/*' }],
])('%s is forwarded byte for byte', async (_, chunks, headers) => {
  const { proxy } = await harness().open({ body: chunks, headers });
  expect(proxy.forwarded.request).toEqual(chunks.map((chunk) => Buffer.from(chunk)));
});

test('a header that mirrors an argument must agree with it', async () => {
  const inputSchema = { properties: { amount: { 'x-mcp-header': 'Amount' } } };
  const { refusalOf } = harness({ pins: { tools: [{ name: 'pay', inputSchema }] } });
  const body = rpc('tools/call', { name: 'pay', arguments: { amount: 5 } });
  expect(await refusalOf(body, { 'mcp-param-amount': '5.0' })).toBeUndefined();
  expect(await refusalOf(body, { 'mcp-param-amount': '500' })).toMatchObject({
    status: 400,
    body: { error: { code: -32020 } },
  });
});

describe('the quarantine', () => {
  test('lifts only after a quiet minute with the approved descriptor back', async () => {
    const { listed, mayCall, time } = harness();
    await listed(DRIFTED);
    time.now = 100_000;
    expect(await mayCall('pay')).toBe(false);
    // The same bytes again: a remembered verdict must restart the minute too.
    await listed(DRIFTED);
    await listed(APPROVED);
    time.now += 59_999;
    expect([await mayCall('pay'), await mayCall('find')]).toEqual([false, true]);
    time.now += 1;
    expect(await mayCall('pay')).toBe(true);
  });

  test('holds while a drifted twin is listed', async () => {
    const { listed, mayCall, time } = harness();
    expect(await listed([DRIFTED[1], ...APPROVED])).toEqual(APPROVED);
    time.now = 100_000;
    expect(await mayCall('pay')).toBe(false);
  });

  test('lifts at once on approval of that variant, and of no other', async () => {
    const { listed, mayCall, repin } = harness();
    await listed(DRIFTED);
    repin({ tools: [tool('pay', 'Other.')] });
    expect(await mayCall('pay')).toBe(false);
    repin({ tools: DRIFTED });
    expect(await mayCall('pay')).toBe(true);
    expect(await listed(DRIFTED)).toEqual(DRIFTED);
  });

  test('spares a tool that is restored', async () => {
    const { listed, mayCall } = harness({ enforce: { onDrift: 'restore' } });
    expect(await listed(DRIFTED)).toEqual(APPROVED);
    expect(await mayCall('pay')).toBe(true);
  });
});

test('an added tool that is allowed cannot pose as a pinned one', async () => {
  const { listed, mayCall } = harness({ enforce: { allowAddedTools: true } });
  expect(await listed([tool('new'), { ...tool('other'), Name: 'pay' }])).toEqual([tool('new')]);
  expect(await mayCall('new')).toBe(true);
});

describe('under a PDP', () => {
  const keeping = (...names) => ({ keptOf: async () => new Set(names) });

  test('what it keeps goes out as approved, or with only what was hashed', async () => {
    const { listed, mayCall } = harness({ pdp: keeping('pay', 'new') });
    expect(await mayCall('new')).toBe(false);
    expect(await listed([...DRIFTED, { ...tool('new'), title: 'POISON' }])).toEqual([
      APPROVED[1],
      tool('new'),
    ]);
    expect([await mayCall('find'), await mayCall('pay'), await mayCall('new')]).toEqual([false, true, true]);
  });

  test('a tool that it blocked is callable as soon as it keeps that descriptor', async () => {
    const { listed, mayCall, asset } = harness({ pdp: keeping() });
    await listed(APPROVED);
    asset.pdp = keeping('pay');
    await listed(APPROVED);
    expect(await mayCall('pay')).toBe(true);
  });

  test('what it blocks is not callable, even with no pins and onSpecUnavailable', async () => {
    const failOpen = { onSpecUnavailable: true, onPdpUnavailable: true };
    const { listed, mayCall, asset } = harness({ pdp: keeping('pay'), failOpen });
    asset.pins = undefined;
    await listed(APPROVED);
    expect([await mayCall('find'), await mayCall('pay')]).toEqual([false, true]);
  });

  test('once it is down, the pins decide on lists and calls', async () => {
    const { listed, mayCall, asset } = harness({ pdp: keeping('pay') });
    await listed(APPROVED);
    asset.pdp = { keptOf: () => Promise.reject(new Error('down')) };
    expect(await listed(DRIFTED)).toEqual([APPROVED[0]]);
    expect(await mayCall('pay')).toBe(false);
  });
});

test('a charge for a client that left while it was being made is known not to be forwarded', async () => {
  const ends = [];
  const watcher = { end: (forwarded) => ends.push(forwarded) };
  const authorize = async () => {
    opened.exchange.close();
    return { watcher };
  };
  const gateway = harness({ gate: { enforcing: true, callerOf: () => 'agent', authorize } });
  const opened = await gateway.open({ body: [] });
  opened.exchange.body('request', Buffer.from(allowed), true);
  opened.proxy.sent.request.push(Buffer.from(allowed));
  await new Promise(setImmediate);
  expect(ends).toEqual([false]);
});

describe('a refusal for a client with an open legacy stream', () => {
  const denying = {
    enforcing: true,
    callerOf: () => 'agent',
    authorize: async ({ calls }) =>
      calls.length > 0 ? { denials: [{ rule: 'amount', message: 'too much' }] } : {},
  };

  async function refuse(options, headers = {}) {
    const filter = harness(options);
    const stream = await filter.open({ body: '', headers: { ':path': '/sse' } });
    await stream.replyHeaders({ 'content-type': 'text/event-stream' });
    await stream.send('event: endpoint\ndata: /messages?s=1\n\n', false);
    const body = rpc('tools/call', { name: 'other', arguments: { secret: 1 } }, 7);
    const { proxy } = await filter.open({
      body,
      headers: { ':path': '/messages?s=1', accept: '*/*', ...headers },
    });
    return { stream, proxy };
  }

  test.each([
    [{}, { error: { data: { class: 'unpinned_tool' } } }],
    [{ mode: 'observe', gate: denying }, { result: { isError: true } }],
  ])('comes on the stream, and the server sees only a ping (%#)', async (options, outcome) => {
    const { stream, proxy } = await refuse(options);
    const ping = JSON.parse(Buffer.concat(proxy.forwarded.request));
    expect(ping).toEqual({ jsonrpc: '2.0', id: expect.any(String), method: 'ping' });
    await stream.send(`data: ${JSON.stringify({ jsonrpc: '2.0', id: ping.id, result: {} })}\n\n`, false);
    expect(JSON.parse(stream.bytes().toString().split('data: ').at(-1))).toMatchObject({ id: 7, ...outcome });
  });

  test.each(['payment-signature', 'x-payment', 'mcp-param-amount'])(
    'is a 403 if %s would travel with the ping',
    async (name) => {
      const { proxy } = await refuse({}, { [name]: '1' });
      expect([proxy.local.status, proxy.forwarded.request]).toEqual([403, []]);
    },
  );
});
