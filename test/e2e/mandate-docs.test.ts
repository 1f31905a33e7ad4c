import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { startGateway } from '../support/gateway.js';
import { post, rpc } from '../support/mcp-requests.js';
import { startMcpServer } from '../support/mcp-server.js';
import { projectPath, scratchFolder, sharedPath } from '../support/paths.js';
import { describeWithShared } from '../support/requirements.js';
import { mandatePolicyOf, mandatesSchema } from '../../src/config/mandates.js';
import { PinSet } from '../../src/drift/pin-set.js';
import { fitOf } from '../../src/filter/payments/coverage.js';

const pageOf = (name) => readFileSync(projectPath('docs', name), 'utf8');
const blockOf = (page, language) => new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(pageOf(page))[1];
const config = parse(blockOf('mandates.md', 'yaml'));

const CREATE_REFUND = {
  name: 'create_refund',
  inputSchema: {
    type: 'object',
    properties: { payment_intent: { type: 'string' }, amount: { type: 'integer' } },
    required: ['payment_intent'],
  },
};

describeWithShared('corpus/stripe')('the real create_refund', () => {
  test('fits the mapping in the docs', () => {
    const pins = new PinSet(JSON.parse(readFileSync(sharedPath('corpus/stripe/0.2.5.tools.json'), 'utf8')));
    const mapping = mandatePolicyOf(mandatesSchema.parse(config.mandates)).tools.get('create_refund');
    expect(fitOf('create_refund', mapping, pins.tools)).toMatchObject({ problems: [], shutOut: [] });
  });
});

describeWithEnvoy('the pages on mandates and receipts', () => {
  let server, gateway;
  const cli = (command, input = '') => driftgate(command.split(' '), { cwd: gateway.folder, input });
  const refund = async (args) =>
    (await post(gateway.url, rpc('tools/call', { name: 'create_refund', arguments: args }))).message.result;

  beforeAll(async () => {
    server = await startMcpServer({ tools: [CREATE_REFUND] });
    const files = { 'refunds.json': blockOf('mandates.md', 'json') };
    const lock = serialiseLock({ tools: [CREATE_REFUND] });
    gateway = await startGateway({ upstream: server.origin, config, lock, files });
  });
  afterAll(() => Promise.all([gateway.stop(), server.stop()]));

  test('the refunds end as the table says', async () => {
    expect(await cli('mandate add refunds.json')).toMatchObject({ code: 0, stdout: 'refunds\n' });
    const rows = [...pageOf('mandates.md').matchAll(/^\| `(\{"payment_intent".*?)` +\| `?(.*?)`? +\|$/gm)];
    expect(rows).toHaveLength(6);
    for (const [, args, text] of rows) {
      const { content } = await refund(JSON.parse(args));
      expect(content[0].text).toBe(text.replace("the server's reply", 'called create_refund'));
    }
    expect(server.calls.get('create_refund')).toBe(2);
    expect(`$ driftgate mandate list\n${(await cli('mandate list')).stdout}`).toBe(
      blockOf('mandates.md', 'console'),
    );
  });

  test('a reservation is released once', async () => {
    expect((await cli('mandate release 2')).stdout).toMatch(/^returned 4500 to refunds, in receipt \d+\n$/);
    expect(await cli('mandate release 2')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no reservation'),
    });
  });

  test('after a new key, an export verifies elsewhere with the public keys, and a change is named', async () => {
    expect(statSync(join(gateway.folder, '.driftgate/ledger.key')).mode & 0o777).toBe(0o600);
    await cli('audit rotate-key');
    await gateway.restart();
    await cli('mandate revoke --caller support-agent');

    const cwd = scratchFolder();
    const [{ stdout: receipts }, { stdout: keys }] = await Promise.all([
      cli('audit export'),
      cli('audit key'),
    ]);
    expect(receipts).toContain('"type":"handover"');
    writeFileSync(join(cwd, 'ledger.pub'), keys);
    writeFileSync(join(cwd, 'service.log'), gateway.logs.map((line) => JSON.stringify(line)).join('\n'));
    const verify = (input) =>
      driftgate('audit verify - --key ledger.pub --log service.log'.split(' '), { cwd, input });
    const [whole, changed] = await Promise.all([receipts, receipts.replace('4500', '45')].map(verify));
    expect(whole).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^OK: \d+ receipts, signed by \S+, \S+\n/),
    });
    expect(changed).toMatchObject({ code: 1, stdout: blockOf('receipts.md', 'text') });
  });
});
