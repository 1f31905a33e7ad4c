import { digestOf } from '../../src/drift/descriptor.js';
import { parseSpec } from '../../src/pins/a2d/replies.js';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { describeEachStore } from '../support/postgres.js';
import { startTestRegistry, tool } from '../support/registry.js';

const NAMES = Array.from({ length: 20 }, (_, index) => `t${index}`);
const PINS = { tools: NAMES.map((name) => tool(name)) };

describeEachStore('decisions', (newLocation) => {
  // Two replicas of one registry.
  let registry, replica, second, asset;
  let assets = 0;
  beforeAll(async () => {
    const store = await newLocation();
    registry = await startTestRegistry({}, { store });
    replica = await startTestRegistry({}, { store, stateDir: registry.stateDir });
    second = await registry.addSecret('second');
  });
  afterAll(() => Promise.all([registry.close(), replica.close()]));

  const importLock = (text, expected) =>
    registry.call(registry.token, 'PUT', `/api/v1/assets/${asset}/lock?expected=${expected}`, text);
  beforeEach(() => {
    asset = `asset${assets++}`;
    return importLock(serialiseLock(PINS), 0);
  });

  const queue = (state = 'pending') => registry.queue(`asset=${asset}&state=${state}`);
  const approvedTexts = async (name) =>
    (await replica.spec(asset)).tools
      .filter((each) => each.name === name)
      .map(({ description }) => description);
  async function see(...tools) {
    await registry.a2d(asset, 'validate', { tools });
    return (await queue()).filter(({ digest }) => tools.some((each) => digestOf(each) === digest));
  }

  test('two reviewers approving at once lose nothing', async () => {
    const items = await see(...NAMES.map((name) => tool(name, 'Changed.')));
    const replies = await Promise.all(
      items.map((item, index) =>
        index % 2 ? replica.approve([item], {}, second) : registry.approve([item]),
      ),
    );
    expect(replies.map(({ status }) => status)).toEqual(NAMES.map(() => 200));
    expect((await registry.spec(asset)).tools.map(({ description }) => description)).toEqual(
      NAMES.map(() => 'Changed.'),
    );
    const { pins, version } = (await registry.api(`assets/${asset}`)).body;
    expect(version).toBe(21);
    expect(items.map(({ name }) => pins.find((pin) => pin.name === name).actor)).toEqual(
      items.map((_, index) => (index % 2 ? 'second' : 'admin')),
    );
    expect(await queue()).toEqual([]);
  });

  test("hints follow other assets' tools, and never point at the asset's own", async () => {
    const hintCounts = async () => (await queue()).map(({ name, hintCount }) => `${name} ${hintCount}`);
    await importLock(serialiseLock({ tools: [tool('own_tool')] }), 1);
    await see(tool('own-tool'), tool('send_fax', 'Sends a fax.'));
    expect(await hintCounts()).toEqual(['own-tool 0', 'send_fax 0']);
    const lock = serialiseLock({ tools: [tool('send_fax')] });
    await replica.call(registry.token, 'PUT', '/api/v1/assets/office/lock?expected=0', lock);
    expect(await hintCounts()).toEqual(['send_fax 1', 'own-tool 0']);
  });

  test("a lock file's optional marks are a version, outlast an approval, and reach gateways", async () => {
    const optional = [{ subject: 'tool', name: 't1' }];
    expect((await importLock(serialiseLock({ ...PINS, optional }), 1)).body).toEqual({ version: 2 });
    await registry.approve(await see(tool('t1', 'Changed.')));
    const tools = PINS.tools.with(1, tool('t1', 'Changed.'));
    expect((await replica.api(`assets/${asset}/lock`)).text).toBe(serialiseLock({ tools, optional }));
    const pins = parseSpec(Buffer.from((await replica.a2d(asset, 'spec')).text));
    expect(pins.tools.missingFrom(new Set(NAMES.slice(2)))).toEqual(['t0']);
  });

  test('the same approval twice makes one version', async () => {
    const items = await see(tool('t0', 'Changed.'));
    const replies = await Promise.all([registry.approve(items), replica.approve(items, {}, second)]);
    expect(replies.map(({ body }) => body)).toEqual([{ version: 2 }, { version: 2 }]);
  });

  test('when the server changes after the review, nothing is approved and the new diff comes back', async () => {
    const shown = await see(tool('t0', 'Harmless.'), tool('t1', 'Fine.'));
    await see(tool('t0', 'Harmful.'));
    const { status, body } = await registry.approve(shown);
    expect(status).toBe(409);
    expect(body.instead).toHaveLength(1);
    expect(body.instead[0].details[0].words.findLast(({ kind }) => kind === 'added').text).toContain(
      'Harmful',
    );
    expect((await registry.spec(asset)).tools).toHaveLength(20);
    expect(await approvedTexts('t1')).toEqual(['Does t1.']);

    expect((await registry.approve(body.instead)).status).toBe(200);
    expect(await approvedTexts('t0')).toEqual(['Harmful.']);
    expect((await queue()).map(({ name }) => name)).toEqual(['t1']);
  });

  test('of two variants approved at once, one wins and the other is diffed against it', async () => {
    const [one, other] = await see(tool('t0', 'One.'), tool('t0', 'Other.'));
    const replies = await Promise.all([registry.approve([one]), replica.approve([other], {}, second)]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
    const [winner] = await approvedTexts('t0');
    const { instead } = replies.find(({ status }) => status === 409).body;
    expect(JSON.parse(instead[0].whole.before).description).toBe(winner);
    await registry.approve(instead, { keepOld: true });
    expect((await approvedTexts('t0')).sort()).toEqual(['One.', 'Other.']);
  });

  test('a digest that was never seen is not approved', async () => {
    const [item] = await see(tool('t0', 'Changed.'));
    expect((await registry.approve([{ ...item, digest: digestOf(tool('t0', 'Unseen.')) }])).status).toBe(409);
    expect(await approvedTexts('t0')).toEqual(['Does t0.']);
  });

  test('a rejection holds when the server repeats itself, and stops an approval until it is reopened', async () => {
    const items = await see(tool('t0', 'Changed.'));
    await replica.api(`assets/${asset}/reject`, { items, note: 'No.' }, second);
    await see(tool('t0', 'Changed.'), tool('t1'));
    expect(await queue()).toEqual([]);
    expect((await queue('rejected'))[0].rejection).toMatchObject({ actor: 'second', note: 'No.' });
    expect((await registry.approve(items)).status).toBe(409);
    await registry.api(`assets/${asset}/reopen`, { items });
    expect((await registry.approve(items)).status).toBe(200);
    expect((await registry.api(`assets/${asset}/reject`, { items })).body.error).toMatch(
      /approved in version 2/,
    );
  });

  test('an old variant can be withdrawn, and a rollback adds a version', async () => {
    await registry.approve(await see(tool('t0', 'Changed.')), { keepOld: true, note: 'Release 2' });
    await registry.api(`assets/${asset}/withdraw`, {
      items: [{ subject: 'tool', digest: digestOf(tool('t0')) }],
    });
    expect(await approvedTexts('t0')).toEqual(['Changed.']);

    const rollBack = (expected) => replica.api(`assets/${asset}/rollback`, { to: 1, expected }, second);
    expect((await rollBack(2)).status).toBe(409);
    expect((await rollBack(3)).body).toEqual({ version: 4 });
    expect(await approvedTexts('t0')).toEqual(['Does t0.']);
    expect((await registry.history(asset)).map(({ action, actor, note }) => [action, actor, note])).toEqual([
      ['rollback', 'second', 'To version 1.'],
      ['withdraw', 'admin', ''],
      ['approve', 'admin', 'Release 2'],
      ['create', 'admin', ''],
    ]);
  });

  test('a lock file is previewed, imported and exported byte for byte', async () => {
    const lock = serialiseLock({
      tools: [...PINS.tools.slice(2), tool('t0', 'Hidden\u200b.')],
      instructions: ['Hi.'],
    });
    const { changes } = (await registry.api(`assets/${asset}/preview`, lock)).body;
    expect(changes.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
      'instructions unpinned',
      't0 drifted',
      't1 removed',
    ]);
    expect((await importLock(lock, 0)).status).toBe(409);
    expect((await importLock(lock.replace('Hi.', 'Ho.'), 1)).body.error).toMatch(/doesn't match its digest/);
    expect((await importLock(lock, 1)).body).toEqual({ version: 2 });
    expect((await replica.api(`assets/${asset}/lock`)).text).toBe(lock);
  });
});
