import { readdirSync } from 'node:fs';
import { reply, scriptedServers, sendJson, tool } from '../../client/scripted-server.js';
import { projectPath } from '../../support/paths.js';
import { LOCK, workspace } from './workspace.js';

const serve = scriptedServers();
const tools = [tool('a'), tool('b')];

test.each([
  ['a list', { tools }],
  ['a JSON-RPC reply', reply({ id: 1 }, { tools })],
  ['a bare array', tools],
])('pins %s, and says that it pins no instructions', async (_, saved) => {
  const { run, lock } = workspace();
  const { code, stderr } = await run('pin -', { input: JSON.stringify(saved) });
  expect([code, lock()]).toEqual([0, { tools, prompts: [], instructions: [] }]);
  expect(stderr).toContain('the absence of instructions and prompts is pinned');
});

test.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])(
  'pins a server of %s',
  async (protocolVersion) => {
    const offer = { tools, prompts: [{ name: 'p' }] };
    const greeting = { protocolVersion, capabilities: { tools: {}, prompts: {} }, instructions: 'Hi.' };
    const server = await serve(offer, ({ message, request, response }) => {
      if (request.headers.authorization !== 'Bearer t0ken') return response.writeHead(401).end();
      return message.method === 'initialize' && sendJson(response, reply(message, greeting));
    });
    const { run, lock } = workspace();
    const { stderr } = await run(`pin ${server.url} --header-env Authorization=AUTH`, {
      env: { AUTH: 'Bearer t0ken' },
    });
    expect(stderr).toContain(`(streamable-http; ${protocolVersion})`);
    expect(lock()).toEqual({ ...offer, instructions: ['Hi.'] });
  },
);

test('pins a stdio command', async () => {
  const everything = projectPath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const { stdout } = await workspace().run(['pin', '--json', '--', process.execPath, everything, 'stdio']);
  const { tools: pinned, instructions } = JSON.parse(stdout);
  expect(pinned.map(({ name }) => name)).toContain('trigger-sampling-request');
  expect(instructions).toHaveLength(1);
});

test("hints at a name that imitates another asset's tool, and pins it all the same", async () => {
  const { run, write, read } = workspace({ pins: [tool('send_email')], tools: [tool('send_emai1')] });
  write('driftgate.yaml', { assets: { mail: { lock: LOCK }, notes: { lock: 'notes.json' } } });
  expect((await run('pin list.json --asset notes')).stdout).toContain(
    'looks like send_email of the asset mail',
  );
  expect(read('notes.json')).toContain('send_emai1');
});

describe('exit 2, one message, and no file touched', () => {
  const edit = (from, to) => (files) => files.write(LOCK, files.read(LOCK).replace(from, to));
  const list = (content) => (files) => files.write('list.json', content);

  test.each([
    ['pin list.json', () => {}, `${LOCK}: already exists`],
    ['pin list.json --lock new.json', list('{"tools":[\n{"name":"a"},,]}'), 'list.json: line 2, column 14: '],
    [
      'pin list.json --lock new.json',
      list({ tools, nextCursor: '2' }),
      'list.json: nextCursor: this is one page',
    ],
    ['pin list.json --lock no/new.json', () => {}, 'no/new.json: '],
    ['diff gone.json', () => {}, 'gone.json: '],
    ['diff list.json --lock gone.json', () => {}, 'gone.json: no such file. `driftgate pin`'],
    [
      'approve list.json --all',
      list({ tools: [tool('c'), {}] }),
      'list.json: tools[1]: must be an object with a "name"',
    ],
    [
      'approve list.json --all',
      edit('Does b', 'Did b'),
      `${LOCK}: tools[1] (b): the descriptor doesn't match`,
    ],
    [
      'approve list.json --all',
      (files) => files.write('driftgate.yaml', 'mode: warn\nlokc: x'),
      /driftgate\.yaml.*2.*lokc/,
    ],
    ['withdraw --tool a', edit('"tools": [', '"tools": '), /driftgate\.lock\.json: line \d+, column \d+: /],
    ['withdraw --tool a bb', () => {}, `there is no tool "bb" in ${LOCK}`],
  ])('%s: %#', async (line, damage, message) => {
    const files = workspace({ pins: tools, tools: [tool('c')] });
    damage(files);
    const contents = () => readdirSync(files.folder).map((name) => [name, files.read(name)]);
    const before = contents();
    const { code, stdout, stderr } = await files.run(line);
    expect({ code, stdout, stderr }).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/^driftgate: .*\n$/),
    });
    expect(stderr).toMatch(message);
    expect(contents()).toEqual(before);
  });
});

test('reads a list of as many pages as it allows, without a warning', async () => {
  const server = await serve({}, ({ message, response }) => {
    const page = Number(message.params?.cursor ?? 1);
    const result = page < 2000 ? { tools: [], nextCursor: `${page + 1}` } : { tools };
    return message.method === 'tools/list' && sendJson(response, reply(message, result));
  });
  const { run, lock } = workspace();
  // With room to spare, no collection hides the listeners that requests leave behind.
  const env = { NODE_OPTIONS: '--max-old-space-size=4096 --max-semi-space-size=128' };
  const { stderr } = await run(`pin ${server.url}`, { env });
  expect(stderr).toBe(`Read ${server.url} (streamable-http; 2025-11-25).\n`);
  expect(lock().tools).toEqual(tools);
});
