import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderOf, MAX_AGE_MS, readUnapproved } from '../../src/pins/unapproved-files.js';
import { UnapprovedStore } from '../../src/pins/unapproved.js';
import { tool } from '../client/scripted-server.js';
import { scratchFolder } from '../support/paths.js';

const LIMITS = { files: 4, bytes: 2000, variantsOfAName: 2, bytesOfOne: 1000 };
let folder, now, errors, store;
const open = () =>
  new UnapprovedStore(
    folder,
    (error) => errors.push(error),
    () => now,
    LIMITS,
  );
const read = (asset = 'a') => readUnapproved(folder, asset, now);

async function see(...values) {
  for (const observed of values) {
    now += 1000;
    store.record('a', { observed });
  }
  await store.flush();
}

beforeEach(() => {
  [folder, now, errors] = [scratchFolder(), 1_800_000_000_000, []];
  store = open();
});

test('keeps each kind once, by asset, whatever the names', async () => {
  store.record('../b', { subject: 'prompt', observed: { name: '../../p' } });
  store.record('a', { class: 'removed_tool' });
  await see(tool('__proto__'), 'Obey.', tool('__proto__'));
  expect(await read()).toEqual({
    tools: [tool('__proto__')],
    prompts: [],
    instructions: ['Obey.'],
    partial: true,
  });
  expect((await read('../b')).prompts).toEqual([{ name: '../../p' }]);
  expect(readdirSync(folder)).toEqual(['unapproved']);
});

test('a tool that keeps changing is written a few times a minute, and pushes out only its own variants', async () => {
  const variants = ['1', '2', '3', '4', '5'].map((text) => tool('loud', text));
  await see(tool('quiet'), ...variants);
  expect((await read()).tools).toEqual([tool('loud', '2'), tool('loud', '1'), tool('quiet')]);
  now += 60_000;
  await see(...variants.slice(3));
  expect((await read()).tools).toEqual([tool('loud', '5'), tool('loud', '4'), tool('quiet')]);
});

test('stays within its limits across a restart', async () => {
  await see(tool('a'), tool('b'), tool('c'));
  store = open();
  await see(tool('d'), tool('e'), tool('huge', 'x'.repeat(1000)));
  expect((await read()).tools.map(({ name }) => name)).toEqual(['e', 'd', 'c', 'b']);
  await see(...['f', 'g', 'h'].map((name) => tool(name, 'x'.repeat(800))));
  expect((await read()).tools.map(({ name }) => name)).toEqual(['h', 'g']);
});

test('forgets what is no longer seen, and recovers from a deleted folder', async () => {
  await see(tool('once'), tool('always'));
  now += MAX_AGE_MS + 5000;
  expect((await read()).tools).toEqual([]);
  rmSync(folderOf(folder, 'a'), { recursive: true });
  await see(tool('always'));
  expect((await read()).tools).toEqual([tool('always')]);
});

test('reports a disk that fails once', async () => {
  writeFileSync(join(folder, 'unapproved'), '');
  await see(tool('a'), tool('b'));
  expect(errors).toHaveLength(1);
});

test('refuses a newer format', async () => {
  await see(tool('a'));
  writeFileSync(join(folderOf(folder, 'a'), readdirSync(folderOf(folder, 'a'))[0]), '{"version":2}');
  now = Date.now();
  await expect(read()).rejects.toThrow('newer driftgate');
});
