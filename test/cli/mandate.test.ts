import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { check, session } from '../../src/mandate/index.js';
import { driftgate } from '../support/cli.js';
import { checkInput, sessionInput } from '../support/mandate-samples.js';
import { projectPath, scratchFolder } from '../support/paths.js';

test('check says why, and shows control characters without obeying them', async () => {
  const input = JSON.stringify(checkInput({ payee_id: '\u202eemca' }));
  const { code, stdout } = await driftgate(['mandate', 'check'], { input });
  expect([code, stdout.split('\n')[0]]).toEqual([1, 'DENY payee: payee "<U+202E>emca" is not "acme"']);
});

test('--json escapes control characters, and keeps their value', async () => {
  const payee_id = '\u202e\u009b2J';
  const input = JSON.stringify(checkInput({ payee_id }));
  const { stdout } = await driftgate(['mandate', 'check', '--json'], { input });
  expect(stdout).toContain('"value":"\\u202e\\u009b2J"');
  expect(JSON.parse(stdout).detail.value).toBe(payee_id);
});

test('a saved session replays until it is edited, and is never overwritten', async () => {
  const cwd = scratchFolder();
  const run = (...args) => driftgate(['mandate', ...args], { cwd });
  const { chain, fingerprint } = session(sessionInput()).report;
  writeFileSync(
    join(cwd, 'plan.json'),
    `\ufeff${JSON.stringify(sessionInput(), null, 2).replaceAll('\n', '\r\n')}`,
  );

  expect(await run('session', 'plan.json', '--save', 'saved.json')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('3 submitted, 1 allowed, 2 denied'),
  });
  expect(await run('session', 'plan.json', '--save', 'saved.json')).toMatchObject({ code: 2, stdout: '' });
  expect(await run('replay', 'saved.json')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^INTACT/),
  });
  expect((await run('replay', 'plan.json', '--chain', chain)).code).toBe(0);
  expect((await run('replay', 'plan.json', '--fingerprint', fingerprint)).stdout).toContain('only the cap');
  expect((await run('replay', 'plan.json', '--chain', '')).stderr).toMatch(/^driftgate: chain must be 64/);
  expect(await run('replay', 'plan.json')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('plan.json: report.chain is missing'),
  });

  writeFileSync(
    join(cwd, 'saved.json'),
    readFileSync(join(cwd, 'saved.json'), 'utf8').replace('2000', '9000'),
  );
  expect(await run('replay', 'saved.json')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`report.chain is "${chain}"`),
  });
});

test("the manual's example gives the result that it shows", () => {
  const manual = readFileSync(projectPath('docs/mandate-gate.md'), 'utf8');
  const [input, result] = [...manual.matchAll(/```json\n(.*?)```/gs)].map(([, text]) => JSON.parse(text));
  expect(check(input)).toEqual(result);
});
