import { digestOf } from '../../src/drift/descriptor.js';
import { QUEUE_LIMITS } from '../../src/registry/data/queue.js';
import { describeEachStore } from '../support/postgres.js';
import { startTestRegistry, tool } from '../support/registry.js';

const PINS = {
  tools: [tool('a'), tool('b'), tool('b', 'Older.')],
  prompts: [{ name: 'p' }],
  instructions: ['Hello.'],
};
const event = (fields = {}) => ({
  class: 'descriptor_drift',
  severity: 'critical',
  decision: 'stripped',
  ...fields,
});

describeEachStore('the A²D API', (newLocation) => {
  let registry;
  let assets = 0;
  const newAsset = async () => `asset${assets++}`;
  beforeAll(async () => {
    const seeds = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`asset${index}`, PINS]));
    registry = await startTestRegistry(seeds, { store: await newLocation(), keptEvents: 300 });
  });
  afterAll(() => registry.close());
  const evidence = async (query) => (await registry.api(`evidence?${query}`)).body;

  test('the spec holds all that is approved, and answers 304 while it is unchanged', async () => {
    const asset = await newAsset();
    const { body, headers } = await registry.a2d(asset, 'spec');
    expect(body).toEqual({ assetVersion: '1', payload: PINS });
    const again = () =>
      registry.call(registry.key, 'GET', `/api/platform/${asset}/mcp/spec`, undefined, {
        'if-none-match': headers.get('etag'),
      });
    expect((await again()).status).toBe(304);
    await registry.api(`assets/${asset}/withdraw`, {
      items: [{ subject: 'tool', digest: digestOf(tool('a')) }],
    });
    expect((await again()).body.assetVersion).toBe('2');
    expect((await registry.a2d('nobody', 'spec')).status).toBe(404);
  });

  test('validate keeps variants and equivalents, queues the rest, and approves nothing', async () => {
    const asset = await newAsset();
    const validate = async (tools) => (await registry.a2d(asset, 'validate', { tools })).body;
    expect(await validate([{ ...tool('a'), title: 'A' }, tool('b', 'Older.'), tool('c')])).toEqual({
      assetVersion: '1',
      kept: ['a', 'b'],
      blocked: ['c'],
    });
    expect(await validate([tool('b'), tool('b', 'A twin.')])).toMatchObject({ kept: [], blocked: ['b'] });
    expect((await registry.queue(`asset=${asset}`)).map(({ name, status }) => [name, status])).toEqual([
      ['b', 'drifted'],
      ['c', 'unpinned'],
      ['a', 'equivalent'],
    ]);
    expect(await registry.spec(asset)).toEqual(PINS);
  });

  test('evidence brings prompts and instructions to review, under a digest of our own', async () => {
    const asset = await newAsset();
    const prompt = { name: 'p', description: 'New.' };
    await registry.a2d(asset, 'evidence', [
      event({ subject: 'prompt', observed: prompt, observed_digest: digestOf({ name: 'p' }) }),
      event({ subject: 'instructions', observed: 'Obey.' }),
    ]);
    const queue = await registry.queue(`asset=${asset}`);
    expect(queue.map(({ digest }) => digest).sort()).toEqual([digestOf(prompt), digestOf('Obey.')].sort());
    await registry.approve(queue);
    expect(await registry.spec(asset)).toEqual({ ...PINS, prompts: [prompt], instructions: ['Obey.'] });
    expect(JSON.stringify(await evidence(`asset=${asset}`))).not.toContain('Obey');
  });

  test('any name is just a name, and is served back exactly', async () => {
    const asset = await newAsset();
    const body = '{"tools":[{"name":"__proto__","__proto__":{"a":1}},{"name":"x\\u0000\\ud800\'; --"}]}';
    await registry.a2d(asset, 'validate', body);
    await registry.a2d(asset, 'evidence', event({ tool_name: 'x\0\ud800' }));
    expect((await registry.approve(await registry.queue(`asset=${asset}`))).status).toBe(200);
    expect((await registry.a2d(asset, 'validate', body)).body.blocked).toEqual([]);
    expect((await evidence(`asset=${asset}`)).events[0].event.tool_name).toBe('x<U+0000><U+D800>');
  });

  test.each([
    ['validate', '{"tools":[{}]}', 400, 'tools[0]: must be an object with a "name"'],
    ['validate', '{}', 400, 'tools: is required'],
    ['validate', '{"tools":[],"tools":[]}', 400, 'line 1'],
    ['validate', `{"tools":${'['.repeat(5000)}${']'.repeat(5000)}}`, 413, 'line 1'],
    ['evidence', '{"class":"x"}', 400, 'severity: is required'],
    ['evidence', '', 400, 'body'],
  ])('a bad body for %s is refused with its cause (%#)', async (what, body, status, cause) => {
    expect(await registry.a2d('asset0', what, body)).toMatchObject({
      status,
      body: { error: expect.stringContaining(cause) },
    });
  });

  test('the queue is bounded, and a flood of new tools leaves a drifted one in it', async () => {
    const asset = await newAsset();
    for (let variant = 0; variant < 8; variant++) {
      await registry.a2d(asset, 'validate', { tools: [tool('a', `Variant ${variant}.`)] });
    }
    const flood = Array.from({ length: QUEUE_LIMITS.entriesPerAsset + 10 }, (_, index) =>
      tool(`new${index}`),
    );
    await registry.a2d(asset, 'validate', { tools: [tool('huge', 'x'.repeat(2 ** 20)), ...flood] });
    const { total, items } = (await registry.api(`queue?asset=${asset}`)).body;
    expect(total).toBe(QUEUE_LIMITS.entriesPerAsset);
    expect(
      items
        .filter(({ name }) => name === 'a')
        .map(({ digest }) => digest)
        .sort(),
    ).toEqual([3, 4, 5, 6, 7].map((variant) => digestOf(tool('a', `Variant ${variant}.`))).sort());
    expect(items.some(({ name }) => name === 'huge')).toBe(false);
  });

  test('evidence is stored once, filtered, paged and bounded', async () => {
    const asset = await newAsset();
    const events = Array.from({ length: 350 }, (_, index) =>
      event({ id: `e${index}`, tool_name: `Tool_${index}`, severity: index % 50 ? 'info' : 'critical' }),
    );
    await registry.a2d(asset, 'evidence', events);
    const names = async (query) =>
      (await evidence(`asset=${asset}&${query}`)).events.map(({ event }) => event.tool_name);
    expect(await names('severity=critical')).toEqual(
      [300, 250, 200, 150, 100, 50].map((index) => `Tool_${index}`),
    );
    const first = await evidence(`asset=${asset}`);
    expect(first.more).toBe(true);
    expect((await names(`before=${first.events.at(-1).seq}`))[0]).toBe('Tool_249');
    await registry.a2d(asset, 'evidence', events[349]);
    expect(await names('search=tool_349')).toEqual(['Tool_349']);
    expect(await names('search=%25')).toEqual([]);
  });

  test('evidence about an unknown asset is kept, and creates no asset', async () => {
    await registry.a2d('typo', 'evidence', event({ observed: tool('a') }));
    expect((await evidence('asset=typo')).events).toHaveLength(1);
    expect((await registry.a2d('typo', 'spec')).status).toBe(404);
  });
});
