import { setImmediate as turn } from 'node:timers/promises';
import * as fc from 'fast-check';
import { digestOf } from '../../src/drift/descriptor.js';
import { cuts, damaged, JSON_PIECES, propertyTimeoutMs, runs, split } from '../support/properties.js';
import { APPROVED, DRIFTED, EVENTS_TYPE, harness, JSON_TYPE, result, rpc } from './harness.js';

// Without a turn of the event loop between runs, the harness's immediates pile up, by gigabytes in a long fuzz.
const property = (name, arbitraries, check, count = 400) =>
  test(
    name,
    () =>
      fc.assert(
        fc.property(...arbitraries, (...values) => check(...values).finally(turn)),
        runs(count),
      ),
    propertyTimeoutMs,
  );

const messages = fc.constantFrom(
  result({ tools: DRIFTED, ttlMs: 5 }),
  result({ tools: APPROVED }),
  `[${result({ instructions: 'POISON' })},${result({ content: ['é😀'] }, 2)}]`,
  JSON.stringify({ id: 1, result: { tools: DRIFTED } }, null, 1),
);
const lineEnds = fc.constantFrom('\n', '\r', '\r\n');
const events = fc
  .tuple(messages, lineEnds, fc.constantFrom('', ': ping', 'id: 7', 'event: message'))
  .map(([json, end, field]) => [field, ...json.split('\n').map((line) => `data: ${line}`), '', ''].join(end));
const streams = damaged(
  fc.array(events, { maxLength: 3 }).map((some) => some.join('')),
  [...JSON_PIECES, '\r', '\n\n', '\ndata: ', '\u2028'],
);
const bodies = damaged(messages, [...JSON_PIECES, '"tools":', '"result":', '"name":"pay",']);

/** The messages that a client which follows the event stream specification finds. */
function dataOf(text) {
  return text
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n')
    .split('\n\n')
    .map((block) =>
      block
        .split('\n')
        .filter((line) => line.startsWith('data:'))
        .map((line) => line.slice(5))
        .join('\n'),
    );
}

function pinnedTextIn(json) {
  let parsed;
  try {
    parsed = JSON.parse(json.replace(/^\ufeff/, ''));
  } catch {
    return [];
  }
  return [parsed]
    .flat()
    .flatMap((message) => [message?.result?.tools ?? [], message?.result?.instructions || []].flat());
}

const approvedDigests = APPROVED.map(digestOf);
const expectApproved = (found) => found.forEach((each) => expect(approvedDigests).toContain(digestOf(each)));

property(
  'any split of an event stream gives the same output, all of it approved',
  [streams, cuts],
  async (bytes, places) => {
    const whole = await harness().reply(bytes, EVENTS_TYPE);
    expect((await harness().reply(split(bytes, places), EVENTS_TYPE)).text).toBe(whole.text);
    expectApproved(dataOf(whole.text).flatMap(pinnedTextIn));
  },
  1500,
);

property(
  'any split of a JSON reply gives the same output, all of it approved',
  [bodies, cuts],
  async (bytes, places) => {
    const whole = await harness().reply(bytes, JSON_TYPE);
    expect((await harness().reply(split(bytes, places), JSON_TYPE)).text).toBe(whole.text);
    expectApproved(pinnedTextIn(whole.text));
  },
  1500,
);

property(
  'warn and observe change no byte',
  [streams, cuts, fc.constantFrom('warn', 'observe')],
  async (bytes, places, mode) => {
    const { reply } = harness({ mode });
    expect((await reply(split(bytes, places), EVENTS_TYPE, { canHoldHeaders: false })).bytes).toEqual(bytes);
  },
);

const entries = fc.constantFrom(...APPROVED, DRIFTED[1], { name: 'new' }, [APPROVED[0]], 7);
const lists = damaged(
  fc.array(entries, { maxLength: 6 }).map((tools) => result({ tools })),
  JSON_PIECES,
);

property(
  'the lists that came before never change what becomes of one',
  [fc.array(lists, { minLength: 2, maxLength: 8 }), cuts],
  async (history, places) => {
    const seasoned = harness();
    for (const bytes of [...history, ...history]) {
      const fresh = harness();
      seasoned.findings.length = 0;
      expect((await seasoned.reply(split(bytes, places))).text).toBe((await fresh.reply(bytes)).text);
      expect(seasoned.findings.map(({ note, ...rest }) => [Boolean(note), rest])).toEqual(
        fresh.findings.map(({ note, ...rest }) => [Boolean(note), rest]),
      );
    }
  },
  200,
);

const requests = damaged(
  fc.constantFrom(
    rpc('tools/call', { name: 'new' }),
    `[${rpc('ping')},${rpc('tools/call', { name: 'find' })}]`,
  ),
  [...JSON_PIECES, '"name":"new",', '"method":"ping",', '"params":{},'],
);

property(
  'no call to an unpinned tool is forwarded, however it is damaged or split',
  [requests, cuts],
  async (bytes, places) => {
    const { proxy, exchange } = await harness().open({ body: split(bytes, places) });
    exchange.close();
    const forwarded = Buffer.concat(proxy.forwarded.request)
      .toString()
      .replace(/^\ufeff/, '');
    if (forwarded.trim() === '' || !/^\s*[[{]/.test(forwarded)) return;
    let calls;
    try {
      calls = [JSON.parse(forwarded)].flat();
    } catch (error) {
      // Only what strings hold is left for the server to refuse.
      return expect(error.message).toMatch(/control character|escape|Unicode/);
    }
    for (const call of calls) if (call?.method === 'tools/call') expect(call.params.name).toBe('find');
  },
  1500,
);

const keys = fc.constantFrom(
  'description',
  'title',
  'inputSchema',
  'annotations',
  '_meta',
  '$comment',
  'properties',
  '__proto__',
);
const mutations = fc.tuple(fc.array(keys, { minLength: 1, maxLength: 4 }), fc.jsonValue({ maxDepth: 2 }));

function mutated(target, [key, ...path], value) {
  const inner = Object.hasOwn(target, key) && typeof target[key] === 'object' ? target[key] : {};
  return { ...target, [key]: path.length > 0 ? mutated(inner, path, value) : value };
}

property(
  'no mutation of a descriptor reaches a client',
  [mutations, fc.constantFrom('strip', 'restore')],
  async ([path, value], onDrift) => {
    const { listed } = harness({ enforce: { onDrift } });
    await listed(APPROVED);
    const tools = await listed([APPROVED[0], mutated(APPROVED[1], path, value)]);
    expect(tools).toEqual(APPROVED.slice(0, Math.max(1, tools.length)));
  },
);

/** The same value, with keys in another order and some characters escaped. */
function respelled(value, coin) {
  const text = (string) =>
    `"${string
      .split('')
      .map((unit) =>
        coin() || /[^\w ]/.test(unit) ? `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}` : unit,
      )
      .join('')}"`;
  if (typeof value === 'string') return text(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[ ${value.map((item) => respelled(item, coin)).join(' ,')}]`;
  const members = Object.entries(value).map(([key, inner]) => `${text(key)}\t:${respelled(inner, coin)}`);
  return `{${(coin() ? members.reverse() : members).join(',')}}`;
}

property(
  'key order and escapes never change a verdict',
  [mutations, fc.iterator(fc.boolean())],
  async ([path, value], coins) => {
    const tools = [mutated(APPROVED[1], path, value)];
    const spelling = respelled({ id: 1, result: { tools } }, () => coins.next().value);
    const [plain, odd, pinned] = [harness(), harness(), harness({ pins: { tools } })];
    await plain.reply(result({ tools }));
    await odd.reply(spelling);
    const verdicts = ({ findings }) => findings.map((finding) => ({ ...finding, observed: undefined }));
    expect(verdicts(odd)).toEqual(verdicts(plain));
    expect((await pinned.reply(spelling)).text).toBe(spelling);
    expect(pinned.findings).toEqual([]);
  },
);
