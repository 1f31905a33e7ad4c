import { setImmediate as turn } from 'node:timers/promises';
import { APPROVED, DRIFTED, event, EVENTS_TYPE, harness, JSON_TYPE, result, rpc } from './harness.js';

const MANY_VALUES = Array(500_000).fill([1]);
const UP_TO_DRIFT = result({ _meta: { values: MANY_VALUES }, tools: DRIFTED });

test.each([
  ['JSON', JSON_TYPE, (json) => json],
  ['an event', EVENTS_TYPE, event],
])('a small reply overtakes a large one as %s, whose drift is still stripped', async (_, type, wrap) => {
  const { open, listed } = harness();
  const large = await open();
  await large.replyHeaders(type);
  const sending = large.send(wrap(UP_TO_DRIFT), true);
  await turn();
  expect(await listed(APPROVED)).toEqual(APPROVED);
  expect(large.bytes()).toHaveLength(0);

  await sending;
  const text = large.bytes().toString();
  expect(JSON.parse(text.slice(text.indexOf('{'))).result.tools).toEqual([APPROVED[0]]);
});

test('a request whose client leaves while it is scanned is not charged, and gives its bytes back', async () => {
  const authorized = [];
  const gate = {
    enforcing: true,
    callerOf: () => 'agent',
    authorize: async (request) => (authorized.push(request), {}),
  };
  const body = Buffer.from(rpc('tools/call', { name: 'pay', arguments: { values: MANY_VALUES } }));
  const { open, filter } = harness({ gate, maxHeldBytes: body.length });
  const { exchange, proxy } = await open({ body: [] });
  exchange.body('request', body, true);
  await turn();
  exchange.close();
  for (let turns = 0; turns < 50; turns++) await turn();
  expect([proxy.bug, proxy.local, authorized]).toEqual([undefined, undefined, []]);
  expect(() => filter.budget.take(body.length)).not.toThrow();
});

test.each([
  ['short', -20],
  ['long', 20],
])('a reply whose content-length is too %s is judged all the same', async (_, error) => {
  const json = result({ tools: DRIFTED });
  const headers = { ...JSON_TYPE, 'content-length': String(json.length + error) };
  const { text } = await harness().reply(json.split(/(?<=})/), headers);
  expect(JSON.parse(text).result.tools).toEqual([APPROVED[0]]);
});
