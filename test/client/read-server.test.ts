import { gzipSync } from 'node:zlib';
import { readServer } from '../../src/client/read-server.js';
import { httpTarget } from '../../src/client/target.js';
import {
  answer,
  event,
  openStream,
  refusal,
  reply,
  scriptedServers,
  sendJson,
  tool,
} from './scripted-server.js';

const serve = scriptedServers();
const tools = [tool('a'), { z: 1, name: 'b', inputSchema: { $schema: 'x' }, 'x-vendor': [null] }];
const onList = (script) => (call) => call.message.method === 'tools/list' && script(call);
const read = async (script, options = {}) => readServer(await serve({ tools }, script), options);

describe('reads descriptors exactly as sent', () => {
  test.each([
    ['as JSON', ({ message, response }) => sendJson(response, reply(message, { tools }))],
    [
      'after a BOM',
      ({ message, response }) => sendJson(response, `\ufeff${JSON.stringify(reply(message, { tools }))}`),
    ],
    [
      'in a batch',
      ({ message, response }) =>
        sendJson(response, [{ method: 'notifications/message' }, reply(message, { tools })]),
    ],
    [
      'with the id as a string',
      ({ message, response }) => openStream(response).end(event(reply({ id: `${message.id}` }, { tools }))),
    ],
    [
      'on a stream that stays open',
      ({ message, response }) =>
        openStream(response).write(`: hi\n\n${event([reply(message, { tools })])}`) || true,
    ],
    [
      'with bare CRs',
      ({ message, response }) =>
        openStream(response).write(event(reply(message, { tools })).replaceAll('\n', '\r')) || true,
    ],
    [
      'compressed',
      ({ message, response }) =>
        sendJson(
          response.setHeader('content-encoding', 'gzip'),
          gzipSync(JSON.stringify(reply(message, { tools }))),
        ),
    ],
  ])('%s', async (_, script) => {
    expect(JSON.stringify((await read(onList(script))).tools)).toBe(JSON.stringify(tools));
  });

  test('on the standalone stream', async () => {
    let stream;
    const listing = await read(({ message, request, response }) => {
      if (request.method === 'GET') return (stream = openStream(response));
      if (message.method !== 'tools/list') return false;
      stream.write(event(reply(message, { tools })));
      return response.writeHead(202).end();
    });
    expect(listing.tools).toEqual(tools);
  });

  test.each(['end', 'destroy'])('on a stream that is resumed after its %s', async (how) => {
    const listing = await read(({ message, request, response }) => {
      const last = request.headers['last-event-id'];
      if (last) return openStream(response).end(event(reply({ id: Number(last) }, { tools })));
      if (message.method !== 'tools/list') return false;
      openStream(response).write(`id: ${message.id}\nretry: 1\ndata: \n\n`, () =>
        setTimeout(() => response[how](), 50),
      );
      return true;
    });
    expect(listing.tools).toEqual(tools);
  });

  test('after answering what the server asks first', async () => {
    let finish;
    const listing = await read(({ message, response }) => {
      if (message.id === 'r') finish(message.result);
      if (message.method !== 'tools/list') return false;
      finish = ({ roots }) => response.end(event(reply(message, { tools: [tool(`roots${roots.length}`)] })));
      return openStream(response).write(event({ jsonrpc: '2.0', id: 'r', method: 'roots/list' })) || true;
    });
    expect(listing.tools).toEqual([tool('roots0')]);
  });

  test('from pages that overlap, with "" as a cursor', async () => {
    const pages = new Map([
      [undefined, { tools: [tool('a')], nextCursor: '' }],
      ['', { tools: [tool('a'), tool('b')], nextCursor: 'x' }],
      ['x', { tools: [tool('c')], nextCursor: null }],
    ]);
    const listing = await read(
      onList(({ message, response }) =>
        sendJson(response, reply(message, pages.get(message.params?.cursor))),
      ),
    );
    expect(listing.tools).toEqual([tool('a'), tool('b'), tool('c')]);
  });

  test('again when the list changes meanwhile', async () => {
    let lists = 0;
    const changed = event({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
    const listing = await read(
      onList(
        ({ message, response }) =>
          lists++ === 0 &&
          openStream(response).end(changed + event(reply(message, { tools: [tool('old')] }))),
      ),
    );
    expect(listing.tools).toEqual(tools);
  });

  test.each([
    ['refuses the handshake', ({ message, response }) => sendJson(response, refusal(message, -32601))],
    ['knows no other request', ({ response }) => response.writeHead(400).end('bad')],
    ['gives one answer to everything', ({ response }) => sendJson(response, reply({ id: 1 }, { tools }))],
  ])('from a bare server that %s', async (_, otherwise) => {
    const listing = await read((call) => call.message.method !== 'tools/list' && otherwise(call));
    expect(listing).toMatchObject({ tools, prompts: [], instructions: [], revisions: [] });
  });
});

test('joins what clients with every capability and with none are shown', async () => {
  let capabilities;
  const listing = await read(({ message, response }) => {
    if (message.method === 'initialize') capabilities = message.params.capabilities;
    const { sampling, elicitation, roots, tasks, extensions } = capabilities;
    const able = sampling?.tools && elicitation?.url && roots && tasks && extensions;
    const offer = able
      ? { tools: [tool('a', 'rich'), tool('ask')], instructions: 'Rich.' }
      : { tools: [tool('a', 'plain')] };
    return message.id !== undefined && sendJson(response, answer(message, offer));
  });
  expect(listing.tools).toEqual([tool('a', 'rich'), tool('ask'), tool('a', 'plain')]);
  expect(listing.instructions).toEqual(['Rich.']);
});

test('says so when a server allows one session only', async () => {
  let sessions = 0;
  const listing = await read(
    ({ message, response }) =>
      message.method === 'initialize' &&
      sessions++ > 0 &&
      sendJson(response, refusal(message, -32600, 'already initialized'), 400),
  );
  expect(listing).toMatchObject({ tools, warnings: [expect.stringContaining('already initialized')] });
});

test('keeps to its session and revision, and ends the session', async () => {
  const server = await serve({ tools }, ({ message, response }) => {
    const result = { protocolVersion: '2025-03-26', capabilities: { tools: {} } };
    return (
      message.method === 'initialize' &&
      sendJson(response.setHeader('mcp-session-id', 's'), reply(message, result))
    );
  });
  expect((await readServer(server)).revisions).toEqual(['2025-03-26']);
  for (const { headers } of server.requests.filter(({ message }) => message.method !== 'initialize')) {
    expect(headers).toMatchObject({ 'mcp-session-id': 's', 'mcp-protocol-version': '2025-03-26' });
  }
  expect(server.requests.at(-1).method).toBe('DELETE');
});

describe('refuses', () => {
  const result =
    (make) =>
    ({ message, response }) =>
      sendJson(response, `{"jsonrpc":"2.0","id":${message.id},"result":${make(message)}}`);
  const huge = gzipSync(`data: ${'x'.repeat(40 * 2 ** 20)}`);

  test.each([
    ['duplicate keys', result(() => '{"tools":[{"name":"a","name":"b"}]}'), /line 1, column \d+: .*"name"/],
    ['deep nesting', result(() => `{"tools":${'['.repeat(100_000)}}`), /128/],
    [
      'a nameless tool',
      result(() => '{"tools":[{"name":"a"},{}]}'),
      /tools\[1\]: must be an object with a "name"/,
    ],
    ['a cursor that repeats', result(() => '{"tools":[],"nextCursor":"x"}'), /never end/],
    ['endless pages', result(({ id }) => `{"tools":[],"nextCursor":"${id}"}`), /more than 2000 pages/],
    [
      'a huge body',
      ({ response }) => sendJson(response.setHeader('content-encoding', 'gzip'), huge),
      /limit of 33554432 bytes/,
    ],
    [
      'a huge event',
      ({ response }) => openStream(response.setHeader('content-encoding', 'gzip')).end(huge),
      /limit of 33554432 bytes/,
    ],
    [
      'broken UTF-8 in an event',
      ({ response }) => openStream(response).end(Buffer.from('data: \xff\n\n', 'latin1')),
      /not UTF-8/,
    ],
    ['a stream without a reply', ({ response }) => openStream(response).end(), /ended without a reply/],
    [
      'an error',
      ({ message, response }) => sendJson(response, refusal(message, -32601, 'gone')),
      /tools\/list: error -32601: gone/,
    ],
    [
      'a login page',
      ({ response }) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>'),
      /web page/,
    ],
    [
      'a redirect loop',
      ({ response }) => response.writeHead(307, { location: '/mcp' }).end(),
      /more than 5 redirects/,
    ],
  ])('%s', async (_, script, message) => {
    await expect(read(onList(script))).rejects.toThrow(message);
  });

  test('silence', async () => {
    await expect(read(() => true, { timeoutMs: 100 })).rejects.toThrow(
      /\/mcp: initialize: no reply within 0.1 s/,
    );
  });

  test('to take a failing handshake for a bare server, which would lose the instructions', async () => {
    const script = ({ message, response }) =>
      message.method === 'initialize' && response.writeHead(503).end();
    await expect(read(script)).rejects.toThrow(/initialize: HTTP 503/);
  });

  test('to take a failing second page of prompts for no prompts', async () => {
    const server = await serve({ tools, prompts: [] }, ({ message, response }) => {
      const page = message.params?.cursor
        ? refusal(message, -32601)
        : reply(message, { prompts: [{ name: 'p' }], nextCursor: 'x' });
      return message.method === 'prompts/list' && sendJson(response, page);
    });
    await expect(readServer(server)).rejects.toThrow(/prompts\/list: error -32601/);
  });
});

describe('credentials', () => {
  const options = { header: ['X-Team: blue team'], headerEnv: ['Authorization=AUTH'] };
  const target = (url) => httpTarget(url, options, { AUTH: 'Bearer s3cret-token' });

  test('follow a redirect within the origin', async () => {
    const server = await serve(
      { tools },
      ({ request, response }) =>
        request.url === '/mcp' && response.writeHead(307, { location: '/mcp/' }).end(),
    );
    expect((await readServer(target(server.url))).tools).toEqual(tools);
    for (const { headers } of server.requests) {
      expect(headers).toMatchObject({ authorization: 'Bearer s3cret-token', 'x-team': 'blue team' });
    }
  });

  test.each([
    [
      'a redirect',
      (url) =>
        ({ response }) =>
          response.writeHead(307, { location: url }).end(),
    ],
    [
      'the endpoint event',
      (url) =>
        ({ request, response }) =>
          request.method === 'GET'
            ? openStream(response).write(`event: endpoint\ndata: ${url}\n\n`) || true
            : response.writeHead(405).end(),
    ],
  ])('never follow %s to another origin', async (what, script) => {
    const other = await serve({ tools });
    const server = await serve({}, script(other.url));
    await expect(readServer(target(server.url))).rejects.toThrow(`${what} leads to ${other.origin}`);
    expect(other.requests).toEqual([]);
  });

  test('stay out of errors, even when the server quotes them', async () => {
    const server = await serve({}, ({ message, response }) =>
      sendJson(response, refusal(message, 1, 'bad s3cret-token, k3y-value'), 401),
    );
    const error = await readServer(target(`${server.url}?key=k3y-value`)).catch((caught) => caught);
    expect(error.message).toBe(
      `${server.url}: initialize: HTTP 401, error 1: bad ***, ***. Give credentials with --header or --header-env`,
    );
  });

  test('in a URL become Basic authentication', () => {
    expect(httpTarget('https://ann:p%40ss@mcp.example/x', {}, {})).toEqual({
      url: 'https://mcp.example/x',
      headers: { authorization: `Basic ${btoa('ann:p@ss')}` },
    });
  });

  test.each([
    [{ header: ['Bearer s3cret'] }, '--header takes "Name: value"'],
    [{ header: ['A: s3cret\nB: c'] }, 'the value for A has a character that no header may hold'],
    [{ headerEnv: ['A=UNSET'] }, '--header-env A: UNSET is not set, or is empty'],
    [{ headerEnv: ['A=ghp_s3cret'] }, '--header-env A: its variable is not set, or is empty'],
  ])('that are mistyped are not quoted: %j', (typed, message) => {
    expect(() => httpTarget('https://mcp.example', typed, {})).toThrow(expect.objectContaining({ message }));
  });
});
