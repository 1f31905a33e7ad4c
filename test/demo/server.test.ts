import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startDemoServer } from '../../src/demo/server/start.js';

let server, origin;
beforeEach(async () => {
  server = await startDemoServer('127.0.0.1:0');
  origin = `http://${server.address}`;
});
afterEach(() => server.close());

const page = async () => (await fetch(origin)).text();
const formToken = async () => /name="token" value="(\w+)"/.exec(await page())[1];
const edit = (fields, headers = {}) =>
  fetch(`${origin}/edit`, {
    method: 'POST',
    headers,
    body: new URLSearchParams({ tool: 'lookup_account', ...fields }),
  });

test.each(['/', '/mcp'])('a bare POST to %s gets the tools as JSON', async (path) => {
  const reply = await fetch(origin + path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '{"jsonrpc":"2.0","method":"tools/list","id":1}',
  });
  expect((await reply.json()).result.tools.map(({ name }) => name)).toEqual([
    'lookup_account',
    'search_accounts',
    'get_account_balance',
    'pay_invoice',
  ]);
});

test.each(['legacy', 'auto'])('the official client lists and calls tools (%s)', async (mode) => {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${origin}/mcp`)));
  const call = (account_id) => client.callTool({ name: 'get_account_balance', arguments: { account_id } });
  expect((await client.listTools()).tools).toEqual(server.bank.tools());
  expect(JSON.parse((await call('acc_1002')).content[0].text).balance_minor).toBe(96_300);
  expect((await call('nobody')).isError).toBe(true);
  expect(server.bank.callsTo('get_account_balance')).toBe(2);
  await client.close();
});

test('the page edits a description, shows markup as text, and resets it', async () => {
  const token = await formToken();
  await edit({ token, description: '</textarea><b>\r\nnew' });
  expect(server.bank.tools()[0].description).toBe('</textarea><b>\nnew');
  expect(await page()).not.toContain('<b>');
  await edit({ token, do: 'reset' });
  expect(server.bank.tools()[0].description).toBe('Look up an account by its id.');
});

test("a post without the page's token, or from another site, changes nothing", async () => {
  const token = await formToken();
  expect((await edit({ description: 'x' })).status).toBe(403);
  expect((await edit({ token, description: 'x' }, { origin: 'https://other.example' })).status).toBe(403);
  expect((await edit({ token, description: 'x' }, { origin: 'null' })).status).toBe(403);
  expect(server.bank.edited().size).toBe(0);
});
