import { digestOf } from '../../../src/drift/descriptor.js';
import { serialiseLock } from '../../../src/pins/lock-file.js';
import { scriptedServers, tool } from '../../client/scripted-server.js';
import { commandIn, LOCK, workspace } from './workspace.js';

const serve = scriptedServers();
const pins = [tool('a'), tool('b'), tool('gone')];
const [a2, b2, added] = [
  tool('a', 'Now other.'),
  { ...tool('b'), annotations: { readOnlyHint: true } },
  tool('new'),
];
const upgraded = () => workspace({ pins, tools: [a2, b2, added] });

test.each([
  ['--all', [a2, b2, pins[2], added]],
  ['--only annotation_changed', [pins[0], b2, pins[2]]],
  [`--tool a@${digestOf(a2)} gone`, [a2, pins[1]]],
  ['--tool a --keep-old', [a2, ...pins]],
])('approve %s', async (flags, expected) => {
  const { run, lock } = upgraded();
  expect((await run(`approve list.json ${flags}`)).code).toBe(0);
  expect(lock().tools).toEqual(expected);
});

test('marks of optional tools come with their approval, and outlast others', async () => {
  const { run, lock, write } = workspace();
  const marked = (...names) => names.map((name) => ({ subject: 'tool', name }));
  write(LOCK, serialiseLock({ tools: pins, optional: marked('a') }));
  write('other.json', serialiseLock({ tools: [a2, b2, added], optional: marked('b', 'new') }));
  await run('approve other.json --tool a new');
  await run('withdraw --tool gone');
  expect([lock().tools, lock().optional]).toEqual([[a2, pins[1], added], marked('a', 'new')]);
});

test('with no selection it asks, the riskiest first, and no is the default', async () => {
  const { run, lock } = upgraded();
  const { stderr } = await run('approve list.json', { input: 'y\n\nYES\nq\n' });
  expect(stderr.match(/^tool \w+/gm)).toEqual(['tool a', 'tool b', 'tool new', 'tool gone']);
  expect(lock().tools).toEqual([a2, pins[1], pins[2], added]);
});

test('with no selection and nobody to ask it approves nothing', async () => {
  const { run, lock } = upgraded();
  expect(await run('approve list.json')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nobody to ask'),
  });
  expect(lock().tools).toEqual(pins);
});

test.each(['', ' --tool a b'])('a server that changes after "diff%s" gets nothing', async (flags) => {
  const server = await serve({ tools: [a2, b2] });
  const { run, lock } = workspace({ pins });
  const command = commandIn((await run(`diff ${server.url}${flags}`)).stdout, server.url);
  server.offer = { tools: [tool('a', 'Swapped.'), b2] };
  const { code, stderr } = await run(command);
  expect([code, lock().tools]).toEqual([2, pins]);
  expect(stderr).toMatch(/\{\+Swapped\+\}.*changed since it was reviewed/s);

  server.offer = { tools: [a2, b2] };
  await run(command);
  expect(lock().tools).toEqual([a2, b2, pins[2]]);
});

test('the two commands that a diff prints leave no drift', async () => {
  const { run } = upgraded();
  const { stdout } = await run('diff list.json');
  await run(commandIn(stdout));
  await run(/driftgate (withdraw .*)/.exec(stdout)[1]);
  expect((await run('diff list.json')).code).toBe(0);
});

test('approves instructions and prompts', async () => {
  const server = await serve({ tools: pins, prompts: [{ name: 'p' }], instructions: 'Hi.' });
  const { run, lock } = workspace({ pins });
  await run(`approve ${server.url} --prompt p --instructions ${digestOf('Hi.')}`);
  expect(lock()).toEqual({ tools: pins, prompts: [{ name: 'p' }], instructions: ['Hi.'] });
  expect((await run(`diff ${server.url}`)).code).toBe(0);
});

test('reviewers who approve at once lose nothing', async () => {
  const tools = ['a', 'b', 'c', 'd'].map((name) => tool(name));
  const { run, lock } = workspace({ pins: [], tools });
  await Promise.all(tools.map(({ name }) => run(`approve list.json --tool ${name}`)));
  expect(lock().tools).toEqual(tools);
});

test.each([
  ['--old', [a2, pins[1]]],
  [`--tool a@${digestOf(a2)}`, [pins[0], pins[1]]],
  ['--tool a', [pins[1]]],
])('withdraw %s', async (flags, expected) => {
  const { run, lock } = workspace({ pins: [a2, pins[0], pins[1]] });
  await run(`withdraw ${flags} --lock ${LOCK}`);
  expect(lock().tools).toEqual(expected);
});

test('naming an optional tool that is not listed drops its pin, and no other', async () => {
  const { run, write } = workspace({ tools: [tool('a')] });
  const optional = ['b', 'gone'].map((name) => ({ subject: 'tool', name }));
  write(LOCK, serialiseLock({ tools: pins, optional }));
  write('next.json', serialiseLock({ tools: [tool('a'), tool('b')] }));
  expect(await run('approve list.json --tool gone')).toMatchObject({ code: 0 });
  expect(await run('diff next.json')).toMatchObject({ code: 0 });
  expect(await run('diff list.json')).toMatchObject({ code: 0 });
});
