import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  closed,
  constraint,
  extend,
  issuer,
  NOW,
  open,
  payees,
  range,
  reference,
  root,
} from '../support/ap2.js';
import { driftgate } from '../support/cli.js';
import { scratchFolder } from '../support/paths.js';

const chain = extend(root(open([range(5000), payees('acme'), reference])), closed(2500));

function verify(text, flags = [], trust = { keys: [issuer.jwk] }) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'chain.txt'), text);
  writeFileSync(join(cwd, 'trust.json'), JSON.stringify(trust));
  return driftgate(['mandate', 'verify', 'chain.txt', '--trust', 'trust.json', '--at', `${NOW}`, ...flags], {
    cwd,
  });
}

test('a valid chain exits 0, with its mandate and what was not checked', async () => {
  const { code, stdout } = await verify(chain, ['--nonce', 'n-1']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^VALID: 2 hops from the key issuer\n/);
  expect(stdout).toMatch(/max_amount_minor +2500\n/);
  expect(stdout).toContain('unchecked: audience, checkout\n');
});

test('a BOM, CRLF and wrapped lines change nothing, nor does a bare JWK', async () => {
  const saved = `\ufeff${chain.replace(/.{76}/g, '$&\r\n')}\r\n`;
  expect(await verify(saved, ['--json'], issuer.jwk)).toEqual(await verify(chain, ['--json']));
});

test('signed text never reaches the terminal as control characters', async () => {
  const { code, stdout } = await verify(root(open([constraint('\u009b2J\u202e')])));
  expect(code).toBe(1);
  expect(stdout).toMatch(/^INVALID constraint: .*<U\+009B>2J<U\+202E>/);
});

test.each([
  ['an empty chain', '\n', [], undefined, 'chain.txt: is empty'],
  ['a time that is no number', chain, ['--at', 'now'], undefined, 'whole Unix seconds'],
  ['no trusted key', chain, [], { keys: [] }, 'trust.json: must be a JWK Set'],
  ['a broken key', chain, [], { keys: [{ ...issuer.jwk, x: 'AA' }] }, 'trust.json: keys[0] is not a valid'],
  [
    'a private key',
    chain,
    [],
    issuer.privateKey.export({ format: 'jwk' }),
    'keys[0] is a private or shared key',
  ],
])('%s exits 2', async (_, text, flags, trust, message) => {
  expect(await verify(text, flags, trust)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});
