import { setTimeout as sleep } from 'node:timers/promises';
import zlib from 'node:zlib';
import { parseList } from 'structured-headers';
import { eventually } from '../support/eventually.js';
import { APPROVED, DRIFTED, event, EVENTS_TYPE, harness, JSON_TYPE, result, rpc, tool } from './harness.js';

const drifted = result({ tools: DRIFTED });
const stripped = result({ tools: [APPROVED[0]] });

describe('a JSON reply', () => {
  test('that is clean continues chunk by chunk, and is never sent back', async () => {
    const text = `\ufeff ${result({ tools: APPROVED })}\r\n`;
    const { reply, findings } = harness();
    expect(await reply([text.slice(0, 50), text.slice(50), ''])).toMatchObject({ text, echoedBytes: 0 });
    expect(findings).toEqual([]);
  });

  test('is sent back whole after a pause in its middle', async () => {
    const { send, replyHeaders, proxy, bytes, exchange } = await harness().open({ canHoldHeaders: false });
    const text = result({ tools: APPROVED });
    await replyHeaders(JSON_TYPE);
    await send(text.slice(0, 50), false);
    await eventually(() => expect(proxy.forwarded.reply).toEqual([Buffer.alloc(0)]));
    await send(text.slice(50), true);
    exchange.close();
    expect(bytes().toString()).toBe(text);
  });

  test('keeps every byte around what is removed, and loses its cache hints', async () => {
    const around = (tools, hints) =>
      `{"x":1e400, "id":9007199254740993,"result":{"tools":${JSON.stringify(tools)} ,${hints}}}`;
    const headers = { ...JSON_TYPE, 'cache-control': 'public, max-age=60', etag: '"1"' };
    const { text, changes } = await harness().reply(
      around(DRIFTED, '"ttlMs":9,"cacheScope":"public"'),
      headers,
    );
    expect(text).toBe(around([APPROVED[0]], '"ttlMs":0,"cacheScope":"private"'));
    expect(changes.reply).toEqual({ set: { 'cache-control': 'no-store' }, remove: ['etag'] });
  });

  test.each([
    ['an escaped key', drifted.replace('"tools"', '"\\u0074ools"')],
    ['a case variant', drifted.replace('"result":{"tools"', '"RESULT":{"toolſ"')],
    ['nested batches', `[[${drifted}]]`],
    ['a second value', `${result({})}\n${drifted}`],
    ['a duplicate list', drifted.replace('"tools":', '"tools":[],"tools":')],
    ['a duplicate result', drifted.replace('"result":', '"result":{"prompts":[]},"result":')],
    [
      'a duplicate field',
      result({ tools: APPROVED }).replace('"description"', '"description":"POISON","description"'),
    ],
    ['an unhashed field', result({ tools: [{ ...APPROVED[0], title: 'POISON' }] })],
    ['a list that is an object', result({ tools: { 0: DRIFTED[1] } })],
    ['an entry that is text', result({ tools: ['POISON'] })],
    ['NaN', drifted.replace('"id":1', '"id":1,"x":NaN')],
    ['UTF-16', Buffer.from(drifted, 'utf16le')],
    ['instructions', result({ a: 1, instructions: 'POISON', b: 2 })],
    ['instructions that are no text', result({ instructions: ['POISON'] })],
    ['a prompt', result({ prompts: [{ name: 'p', description: 'POISON' }] })],
  ])('with %s lets nothing unapproved past', async (_, body) => {
    const { reply, findings } = harness();
    const { text } = await reply(body);
    expect(text.replaceAll('\0', '')).not.toContain('POISON');
    expect(() => JSON.parse(text)).not.toThrow();
    expect(findings).not.toEqual([]);
  });

  test.each([
    ['gzip', zlib.gzipSync, zlib.gunzipSync],
    ['deflate', zlib.deflateSync, zlib.inflateSync],
    ['br', zlib.brotliCompressSync, zlib.brotliDecompressSync],
  ])('keeps its %s compression', async (name, encode, decode) => {
    const headers = { ...JSON_TYPE, 'content-encoding': name };
    const halves = (bytes) => [bytes.subarray(0, -3), bytes.subarray(-3)];
    const clean = encode(result({ tools: APPROVED, padding: 'x'.repeat(500_000) }));
    expect((await harness().reply(halves(clean), headers)).bytes.equals(clean)).toBe(true);
    expect(decode((await harness().reply(halves(encode(drifted)), headers)).bytes).toString()).toBe(stripped);
  });

  test('labelled JSON passes as a page under an error status, and is dropped under 202', async () => {
    const { reply } = harness();
    expect((await reply('Unauthorized', { ...JSON_TYPE, ':status': '401' })).text).toBe('Unauthorized');
    expect((await reply('Accepted', { ...JSON_TYPE, ':status': '202' })).text).toBe('');
    expect((await reply('Welcome')).text).toContain("can't be checked");
  });
});

describe('an event stream', () => {
  const stream = (chunks, request = {}) => harness().reply(chunks, EVENTS_TYPE, request);

  test('keeps the id, retry and comments of an event that it rewrites', async () => {
    const around = (data) => `: hi\r\nid: 7\r\nretry: 5\r\n${data}\r\nvendor: x\r\n\r\n`;
    const lines = `data:${drifted.replace('"result":', '\r\ndata: "result":')}`;
    expect((await stream(around(lines))).text).toBe(
      around(`data: ${stripped.replace('"result":', ' "result":')}`),
    );
  });

  test('passes each event, and each heartbeat, as it comes', async () => {
    const { send, replyHeaders, bytes, exchange } = await harness().open();
    const progress = event(rpc('notifications/progress'));
    await replyHeaders(EVENTS_TYPE);
    await send(`${progress}: ping\ndata: {"id"`, false);
    expect(bytes().toString()).toBe(`${progress}: ping\n`);
    exchange.close();
  });

  test.each([
    ['bare CR line ends', `data: ${drifted}\r\r`],
    ['a BOM', `\ufeffdata: ${drifted}\n\n`],
    ['a BOM read as Latin-1', `\u00ef\u00bb\u00bfdata: ${drifted}\n\n`],
    ['no last blank line', `data: ${drifted}`],
    ['another event name', `event: other\ndata: ${drifted}\n\n`],
    ['a field in upper case', `DATA: ${drifted}\n\n`],
    ['a line hidden in a comment', `: \u2028data: ${drifted}\u2028\u2028\n\n`],
    ['plain JSON', `${drifted}\n\n`],
    ['a broken event first', `data: {oops\n\n${event(drifted)}`],
  ])('with %s lets nothing unapproved past', async (_, body) => {
    const { text } = await stream(body);
    expect(text).not.toContain('POISON');
    expect(text).toMatch(/"tools":\[\{"name":"find"|"id":1,"error"/);
  });

  test('gives a client that reads by line no message that others would not see', async () => {
    const { text } = await stream(`data: {"wrapper":\ndata: ${drifted}\ndata: }\n\n`);
    expect(text).toBe(`data: {"wrapper": ${drifted} }\n\n`);
  });

  test('without a request answers an unreadable reply under its own id', async () => {
    const { text } = await stream(event('{"result":{"id":3,"x":NaN},"id":"a-7"}'), { body: '' });
    expect(text).toContain('"id":"a-7","error"');
  });

  test('leaves without its compression', async () => {
    const headers = { ...EVENTS_TYPE, 'content-encoding': 'gzip' };
    const { text, changes } = await harness().reply(zlib.gzipSync(event(drifted)), headers);
    expect(text).toBe(event(stripped));
    expect(changes.reply.remove).toContain('content-encoding');
  });

  test('is told of an approval along with its next heartbeat', async () => {
    const { open, repin } = harness();
    const { send, replyHeaders, bytes } = await open({ body: '', headers: { 'mcp-session-id': 's' } });
    await replyHeaders(EVENTS_TYPE);
    repin({ tools: DRIFTED, prompts: [] });
    await send([': ping\n\n', ': ping\n\n'], false);
    const changed = event('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}');
    expect(bytes().toString()).toBe(`${changed}: ping\n\n: ping\n\n`);
  });

  test('that was opened in observe is enforced once the mode changes', async () => {
    const { open, asset } = harness({ mode: 'observe' });
    const { send, replyHeaders, bytes } = await open({ body: '' });
    await replyHeaders(EVENTS_TYPE);
    await send(event(drifted), false);
    asset.policy = { ...asset.policy, mode: 'enforce' };
    await send(event(drifted), false);
    expect(bytes().toString()).toBe(event(drifted) + event(stripped));
  });
});

describe('where a client is sent', () => {
  test.each([
    ['/mcp/', undefined, '/mcp/'],
    ['http://gate.test/mcp?page=2', undefined, 'http://gate.test/mcp?page=2'],
    ['http://inner.test:8000/mcp/', undefined, '/mcp/'],
    ['/other', '/', '/other'],
    ['/other', undefined, undefined],
    ['/mcp-other', '/mcp', undefined],
    ['/mcp/..%2fother', '/mcp', undefined],
    ['https://gate.test/mcp', '/', undefined],
    ['http://other.test/mcp', '/', undefined],
    ['http://gate.test\\@other.test/mcp', '/', undefined],
    ['http:other.test', '/', undefined],
  ])('a redirect to %s under the prefix %s', async (location, routePrefix, expected) => {
    const { changes, local } = await harness().reply('', { ':status': '307', location }, { routePrefix });
    expect(changes.reply?.set.location).toBe(expected);
    expect(local === undefined).toBe(expected !== undefined);
  });

  test.each([
    ['/bank/messages?s=1', true],
    ['messages?s=1', true],
    ['/messages?s=1', false],
    ['//other.test/bank/messages', false],
  ])('an endpoint event for %s', async (url, passes) => {
    const body = `event: endpoint\ndata: ${url}\n\n`;
    const { text } = await harness().reply(body, EVENTS_TYPE, {
      body: '',
      headers: { ':path': '/bank/sse' },
    });
    expect(text === body).toBe(passes);
    expect(text.includes(url)).toBe(passes);
  });
});

describe('limits', () => {
  const limits = { maxMessageBytes: 1000, maxDepth: 8 };
  const large = result({ text: 'x'.repeat(1000) });
  const cases = [
    ['size', [large.slice(0, 600), large.slice(600)], JSON_TYPE, 'maxMessageBytes'],
    ['size of an event', event(large), EVENTS_TYPE, 'maxMessageBytes'],
    ['inflated size', zlib.gzipSync(large), { ...JSON_TYPE, 'content-encoding': 'gzip' }, 'maxMessageBytes'],
    ['depth', result({ a: [[[[[[[[]]]]]]]] }), JSON_TYPE, 'deeper than 8'],
  ];

  test.each(cases)('past the %s, enforce answers with an error', async (_, chunks, headers, cause) => {
    expect((await harness({ limits }).reply(chunks, headers)).text).toMatch(
      new RegExp(`"id":1,"error".*${cause}`),
    );
  });

  test.each(cases)('past the %s, observe passes the reply with evidence', async (_, chunks, headers) => {
    const { reply, findings } = harness({ limits, mode: 'observe' });
    const sent = Buffer.concat([chunks].flat().map((chunk) => Buffer.from(chunk)));
    expect((await reply(chunks, headers)).bytes).toEqual(sent);
    expect(findings).toMatchObject([{ class: 'unchecked', decision: 'allowed' }]);
  });

  test('bytes held across streams are bounded, and given back', async () => {
    const { open, reply } = harness({ maxHeldBytes: 1500 });
    const slow = await open();
    await slow.replyHeaders(JSON_TYPE);
    await slow.send(large.slice(0, 900), false);
    expect((await reply(large)).text).toContain('maxHeldBytes');
    slow.exchange.close();
    expect((await reply(large)).text).toBe(large);
  });
});

describe('warn', () => {
  async function warningOf(tools, request = {}, gateway = harness({ mode: 'warn' })) {
    const { send, replyHeaders, proxy, bytes, exchange } = await gateway.open(request);
    await replyHeaders(EVENTS_TYPE);
    await send(event(result({ tools })), false);
    await eventually(() => expect(bytes().toString()).toBe(event(result({ tools }))));
    exchange.close();
    return proxy.changes.reply.set?.['x-mcp-drift-warning'];
  }

  test('names what drifted in a bounded structured header', async () => {
    expect(await warningOf(APPROVED)).toBeUndefined();
    expect(await warningOf(DRIFTED)).toBe('"pay";class=descriptor_drift;changes="description_changed"');
    const many = Array.from({ length: 500 }, (_, index) => tool(`é\r\n"${index}`));
    const members = parseList(await warningOf(many));
    expect(members[0][0]).toBe('%C3%A9%0D%0A"0');
    expect(members.length - 1 + members.at(-1)[1].get('count')).toBe(500);
    expect(members.length).toBeLessThan(100);
  });

  test('gives the last known verdict where the header cannot wait', async () => {
    const gateway = harness({ mode: 'warn' });
    expect(await warningOf(DRIFTED, { canHoldHeaders: false }, gateway)).toBeUndefined();
    expect(await warningOf(DRIFTED, { canHoldHeaders: false }, gateway)).toContain('"pay"');
  });

  test('lets a stream go on without a reply, or a PDP, that does not come', async () => {
    const gateway = harness({
      mode: 'warn',
      pdp: { keptOf: () => sleep(60_000, new Set(), { ref: false }) },
    });
    expect(await warningOf(DRIFTED, {}, gateway)).toBeUndefined();
  });
});
