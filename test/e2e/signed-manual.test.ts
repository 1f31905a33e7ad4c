import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { startGateway } from '../support/gateway.js';
import { projectPath, scratchFolder } from '../support/paths.js';
import { pay, startPaymentServer } from '../support/payment-gateway.js';
import { PAYMENT_TOOLS } from '../support/payments.js';
import { base64, offer } from '../support/x402.js';

const page = readFileSync(projectPath('docs/signed-payments.md'), 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, text]) => text);
const PRICES = { '/report': '10000', '/archive': '50000' };

describeWithEnvoy('the manual of signed payments', () => {
  let server, gateway;
  const cwd = scratchFolder();

  beforeAll(async () => {
    server = await startPaymentServer();
    server.answer = ({ request: { url, headers } }) => {
      if (!PRICES[url]) return undefined;
      if (headers['payment-signature']) return { body: '{}' };
      return { status: 402, headers: { 'payment-required': base64(offer({ amount: PRICES[url] })) } };
    };
    cpSync(projectPath('docs/examples'), cwd, { recursive: true });
    symlinkSync(projectPath('node_modules'), join(cwd, 'node_modules'));
    gateway = await startGateway({
      upstream: server.origin,
      folder: cwd,
      config: parse(blocks('yaml')[0]),
      lock: serialiseLock({ tools: PAYMENT_TOOLS }),
      files: { 'usdc.json': blocks('json')[0], 'buy.mjs': blocks('js')[0] },
    });
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test('each command prints what the page shows, and the chain is then enforced', async () => {
    const steps = blocks('console').join('').split(/^\$ /m).slice(1);
    expect(steps).toHaveLength(5);
    for (const step of steps) {
      const [line] = step.split('\n');
      const [program, ...args] = line.replaceAll('http://127.0.0.1:10000', gateway.url).split(' ');
      const { stdout } = await (program === 'node'
        ? promisify(execFile)(process.execPath, args, { cwd })
        : driftgate(args, { cwd }));
      expect(`${line}\n${stdout}`).toBe(step);
    }
    const spend = (amount) => pay(`${gateway.url}/mcp`, { amount, currency: 'USD' });
    expect([await spend(5000), await spend(5001)]).toEqual(['ALLOW', 'amount']);
  });
});
