import { setImmediate as turn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually.js';
import { APPROVED, DRIFTED, event, EVENTS_TYPE, harness, JSON_TYPE, result, rpc, tool } from './harness.js';

const drifted = JSON.stringify(DRIFTED);
const FORMATS = { json: [String, JSON_TYPE], events: [event, EVENTS_TYPE] };

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

async function isCollected(reference) {
  await turn();
  collectGarbage();
  return reference.deref() === undefined;
}

describe.each(Object.entries(FORMATS))('as %s', (_, [frame, headers]) => {
  test.each([
    ['a result by position', `{"jsonrpc":"2.0","id":1,"result":[null,null,${drifted}]}`],
    ['a message by position', `["2.0",1,{"tools":${drifted}}]`],
    ['the same in a batch, escaped', `[["\\u0032.0",1,{"tools":${drifted}}]]`],
    ['instructions by position, with no brace', '["2.0",1,["2025-11-25",[],["a","1"],"POISON"]]'],
    ['101 lists', `[${Array(101).fill(result({ tools: DRIFTED }))}]`],
  ])('%s is refused in enforce, and reported in observe', async (_, json) => {
    const { text } = await harness().reply(frame(json), headers);
    expect(text).toContain('"id":1,"error"');
    expect(text).not.toContain('POISON');

    const { reply, findings } = harness({ mode: 'observe' });
    expect((await reply(frame(json), headers)).text).toBe(frame(json));
    expect(findings).toMatchObject([{ class: 'unchecked' }]);
  });

  test('an empty array as a result passes, and so does any array from a service that is not MCP', async () => {
    const { reply, findings } = harness();
    const empty = frame('{"jsonrpc":"2.0","id":1,"result":[ ]}');
    expect((await reply(empty, headers, { body: rpc('ping') })).text).toBe(empty);
    const accounts = frame(result(['0x1']));
    const request = { body: rpc('eth_accounts'), headers: { accept: '*/*' } };
    expect((await reply(accounts, headers, request)).text).toBe(accounts);
    expect(findings).toEqual([]);
  });
});

test.each(['\u2028', '\u2029', '\u0085', '\v', '\f', '\x1c'])(
  'no message hides between the blank lines that Python alone sees at %j',
  async (separator) => {
    const blank = `:${separator}${separator}`;
    const lines = [
      'data: {"x":',
      blank,
      'data: {"id":1,',
      `data: "result":{"tools":${drifted}}}`,
      blank,
      'data: }',
    ];
    const { text } = await harness().reply(`${lines.join('\n')}\n\n`, EVENTS_TYPE);
    const data = text.split('\n').filter((line) => line.startsWith('data:'));
    expect(data.map((line) => Object.keys(JSON.parse(line.slice(5))))).toEqual([['x']]);
  },
);

test.each(Object.entries({ gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync }))(
  'nothing passes behind the end of %s data',
  async (name, encode) => {
    const [clean, hidden] = [encode(result({ tools: APPROVED })), encode(result({ tools: DRIFTED }))];
    const tail = Buffer.concat([Buffer.alloc(2), hidden]);
    for (const chunks of [[clean, tail], [Buffer.concat([clean, tail])]]) {
      const { reply, findings } = harness();
      const { bytes } = await reply(chunks, { ...JSON_TYPE, 'content-encoding': name });
      expect([bytes.includes(hidden), findings[0]?.class]).toEqual([false, 'unchecked']);
    }
  },
);

describe('an event that trailers cut short', () => {
  async function cutShort(text, mode = 'enforce') {
    const { open, findings } = harness({ mode });
    const { replyHeaders, send, exchange, proxy } = await open();
    await replyHeaders(EVENTS_TYPE);
    await send(text, false);
    exchange.trailers('reply', new Map());
    await turn();
    exchange.close();
    return [proxy.aborted !== undefined, ...findings.map((each) => `${each.class} ${each.decision}`)];
  }
  const reply = event(result({ tools: APPROVED }));

  test('is reported, and cuts the stream only for a client that still waits', async () => {
    expect(await cutShort(reply.trim())).toEqual([true, 'unchecked blocked']);
    expect(await cutShort(`${reply}: bye`)).toEqual([false, 'unchecked blocked']);
    expect(await cutShort(reply.trim(), 'observe')).toEqual([false, 'unchecked allowed']);
  });
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('honest %s data passes, a byte at a time or inflating past many buffers', async (name, encode) => {
  const headers = { ...JSON_TYPE, 'content-encoding': name };
  const [small, large] = [10, 3_000_000].map((size) => encode(result({ text: 'x'.repeat(size) })));
  expect(
    (
      await harness().reply(
        [...small].map((byte) => Buffer.of(byte)),
        headers,
      )
    ).bytes,
  ).toEqual(small);
  expect((await harness().reply(large, headers)).bytes).toEqual(large);
});

describe('memory', () => {
  test('a client that leaves while the PDP is asked gives its bytes back', async () => {
    let answer;
    const pdp = { keptOf: () => new Promise((resolve) => (answer = resolve)) };
    const { open, filter } = harness({ pdp, maxHeldBytes: 2000 });
    const { replyHeaders, exchange } = await open();
    await replyHeaders(EVENTS_TYPE);
    exchange.body('reply', Buffer.from(`${event(result({ tools: APPROVED }))}data: unfinished`), false);
    await eventually(() => expect(answer).toBeDefined());
    exchange.close();
    answer(new Set());
    await turn();
    expect(() => filter.budget.take(2000)).not.toThrow();
  });

  test('the outline of an unfinished reply counts as held', async () => {
    const { reply, filter } = harness({ maxHeldBytes: 100_000 });
    expect((await reply([`[${'{},'.repeat(5000)}{}`, ']'])).text).toContain('maxHeldBytes');
    expect(() => filter.budget.take(100_000)).not.toThrow();
  });

  test.each(['enforce', 'warn'])('a stream that lasts keeps no findings in %s', async (mode) => {
    const { open, findings } = harness({ mode });
    const { replyHeaders, send, exchange } = await open({ body: '' });
    await replyHeaders(EVENTS_TYPE);
    await send(event(result({ tools: [tool('first')] })), false);
    const first = new WeakRef(findings.pop());
    // Enough other lists to take its place in the memo.
    for (let n = 0; n < 10; n++) await send(event(result({ tools: [tool(`new${n}`)] })), false);
    expect(await isCollected(first)).toBe(true);
    exchange.close();
  });

  test('a large request is not kept while its reply is awaited', async () => {
    const body = rpc('tools/call', { name: 'find', arguments: { file: 'x'.repeat(100_000) } });
    const { exchange, proxy } = await harness().open({ body });
    const bytes = new WeakRef(proxy.forwarded.request.pop().buffer);
    expect(await isCollected(bytes)).toBe(true);
    exchange.close();
  });
});
