import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { readServer } from '../../src/client/read-server.js';
import { eventually } from '../support/eventually.js';
import { projectPath, scratchFolder } from '../support/paths.js';
import { scriptedServers } from './scripted-server.js';

const serve = scriptedServers();
const EVERYTHING = projectPath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const names = (descriptors) => descriptors.map(({ name }) => name);
const node = (script, ...args) => ({
  command: [process.execPath, '--input-type=module', '-e', script, ...args],
});

describe('server-everything', () => {
  let overStdio;
  beforeAll(async () => {
    overStdio = await readServer({ command: [process.execPath, EVERYTHING, 'stdio'] });
  });

  test('shows over stdio the tools that it hides from a client without capabilities', () => {
    expect(names(overStdio.tools)).toEqual(
      expect.arrayContaining([
        'echo',
        'get-roots-list',
        'trigger-sampling-request',
        'trigger-url-elicitation',
      ]),
    );
    expect(names(overStdio.prompts)).toContain('simple-prompt');
    expect(overStdio.instructions).toEqual([expect.stringContaining('Everything Server')]);
  });

  test.each([
    ['streamableHttp', '/mcp', 'streamable-http'],
    ['sse', '/sse', 'http+sse'],
  ])('shows the same over %s', async (mode, path, transport) => {
    const placeholder = await serve();
    placeholder.stop();
    const env = { ...process.env, PORT: new URL(placeholder.url).port };
    const child = spawn(process.execPath, [EVERYTHING, mode], { env, stdio: 'ignore' });
    try {
      await eventually(() => fetch(placeholder.origin));
      expect(await readServer({ url: placeholder.origin + path })).toEqual({ ...overStdio, transport });
    } finally {
      child.kill('SIGKILL');
      await once(child, 'exit');
    }
  });
});

describe('a server on the version 2 SDK', () => {
  const factory = ({ era }) => {
    const server = new McpServer({ name: 'test', version: '1' }, { instructions: `For ${era}.` });
    server.registerTool('both', { description: 'Everywhere.' }, () => ({ content: [] }));
    server.registerTool(era, { description: 'In one era.' }, () => ({ content: [] }));
    server.registerPrompt('greet', { description: 'Greets.' }, () => ({ messages: [] }));
    return server;
  };

  test.each([
    ['reject', ['2026-07-28'], ['modern']],
    ['stateless', ['2025-11-25', '2026-07-28'], ['legacy', 'modern']],
  ])('over HTTP, with legacy: %s', async (legacy, revisions, eras) => {
    const handler = createMcpHandler(factory, { legacy });
    const server = await serve({}, async ({ message, request, response }) => {
      const { method, headers } = request;
      const body = method === 'POST' ? JSON.stringify(message) : undefined;
      const answer = await handler.fetch(new Request(server.url, { method, headers, body }));
      return response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
    });
    const listing = await readServer(server);
    await handler.close();
    expect(listing).toMatchObject({
      revisions,
      instructions: eras.map((era) => `For ${era}.`),
      warnings: [],
    });
    expect(names(listing.tools)).toEqual(['both', ...eras]);
    expect(names(listing.prompts)).toEqual(['greet']);
  });

  test('over stdio, stateless only', async () => {
    const listing = await readServer(
      node(`import { McpServer } from '@modelcontextprotocol/server';
        import { serveStdio } from '@modelcontextprotocol/server/stdio';
        serveStdio(${factory}, { legacy: 'reject' });`),
    );
    expect(listing.revisions).toEqual(['2026-07-28']);
    expect(names(listing.tools)).toEqual(['both', 'modern']);
  });
});

describe('a stdio command', () => {
  test('may log to stdout, and is ended with its launcher even if it ignores SIGTERM', async () => {
    const pidFile = join(scratchFolder(), 'pid');
    const { command } = node(
      `import { writeFileSync } from 'node:fs';
      import { createInterface } from 'node:readline';
      writeFileSync(process.argv[1], String(process.pid));
      process.on('SIGTERM', () => {});
      setInterval(() => {}, 1000);
      console.log('[INFO] up\\n{ port: 1 }\\n{"level":"info"}');
      for await (const line of createInterface({ input: process.stdin })) {
        console.log(JSON.stringify({ id: JSON.parse(line).id, result: { tools: [{ name: 'a' }] } }));
      }`,
      pidFile,
    );
    const listing = await readServer({ command: ['sh', '-c', '"$@"; exit', 'sh', ...command] });
    expect(listing.tools).toEqual([{ name: 'a' }]);
    const state = () => {
      try {
        return readFileSync(`/proc/${readFileSync(pidFile, 'utf8')}/stat`, 'utf8');
      } catch {
        return 'gone';
      }
    };
    await eventually(() => expect(state()).toMatch(/gone|\) Z /));
  });

  test.each([
    [{ command: ['no-such-program', '--key=s3cret'] }, "no-such-program: can't start it: no such program"],
    [
      { command: ['sh', '-c', 'echo "API_KEY is not set" >&2; exit 3'] },
      'sh: it ended with exit code 3, after writing: API_KEY is not set',
    ],
    [
      { command: ['sh', '-c', 'echo "bad key $2" >&2; exit 1', 'sh', '--api-key', 'sk-12345'] },
      'sh: it ended with exit code 1, after writing: bad key ***',
    ],
  ])('that fails says why: %j', async (target, message) => {
    await expect(readServer(target)).rejects.toMatchObject({ message });
  });
});
