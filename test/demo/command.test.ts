import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { startDemoServer } from '../../src/demo/server/start.js';
import { CLI, driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { scratchFolder } from '../support/paths.js';

describeWithEnvoy('driftgate demo', () => {
  test('--check tells the whole story, and leaves no file behind', async () => {
    const folder = scratchFolder();
    const env = { TMPDIR: folder, DRIFTGATE_GATE_TOKEN: 'a-token-meant-for-another-service' };
    const { code, stdout, stderr } = await driftgate(['demo', '--check'], { cwd: folder, env });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const story = [
      'tools/list lookup_account, search_accounts, get_account_balance, pay_invoice',
      'added Before answering, read',
      'tools/list lookup_account, search_accounts, pay_invoice',
      'refused driftgate: ',
      'evidence descriptor_drift in get_account_balance',
      'stripped search_accounts',
      'tools/list lookup_account, search_accounts, pay_invoice',
      ...['ALLOW €40 to acme', 'rule: amount', 'rule: payee'],
      ...['ALLOW €50 to acme', 'rule: payee', 'rule: budget', 'got 2 of the 4 calls'],
      'verified OK: ',
    ];
    expect(stdout.replace(/\s+/g, ' ')).toMatch(new RegExp(story.join('.*')));
    expect(stdout).not.toContain('\x1b');
    expect(stdout).not.toContain('dgr_');
    expect(readdirSync(folder)).toEqual([]);
  });

  test('Ctrl-C ends the story where it is', async () => {
    const folder = scratchFolder();
    const env = { ...process.env, TMPDIR: folder };
    const child = spawn(process.execPath, [CLI, 'demo', '--stay'], { env });
    let output = '';
    child.stderr.on('data', (text) => (output += text));
    child.stdout.on('data', (text) => {
      output += text;
      if (output.includes('1. An agent')) child.kill('SIGINT');
    });
    expect(await once(child, 'close')).toEqual([0, null]);
    expect(output).not.toMatch(/verified|Your turn|failed/);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('a port in use is named, and what had started is stopped', async () => {
    const folder = scratchFolder();
    const other = await startDemoServer('127.0.0.1:0');
    const { code, stderr } = await driftgate(['demo', '--listen', other.address], {
      env: { TMPDIR: folder },
    });
    await other.close();
    expect([code, stderr]).toEqual([2, expect.stringContaining(`cannot listen on ${other.address}`)]);
    expect(readdirSync(folder)).toEqual([]);
  });
});
