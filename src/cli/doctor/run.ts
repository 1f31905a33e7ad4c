import { escapeHidden } from '../../base/printable.js';
import { randomBytes } from 'node:crypto';
import { DriftgateError } from '../../base/error.js';
import { readServer } from '../../client/read-server.js';
import { httpTarget, targetName } from '../../client/target.js';
import type { Mode } from '../../config/policy.js';
import { PinSet } from '../../drift/pin-set.js';
import { readLockFile } from '../../pins/lock-file.js';
import { EXIT_FINDING } from '../exit-code.js';
import type { ServerOptions } from '../review/options.js';
import { table } from '../table.js';
import { fail, warn, type Check } from './check.js';
import { listingCheck, reportChecks } from './findings.js';
import { probe } from './probe.js';

export interface DoctorOptions extends ServerOptions {
  readonly mode: Mode;
  readonly asset?: string;
  readonly lock?: string;
  readonly json?: boolean;
}

export async function runDoctor(url: string, options: DoctorOptions): Promise<void> {
  const target = httpTarget(url, options, process.env);
  const timeoutMs = options.timeout * 1000;
  const pins = options.lock === undefined ? undefined : new PinSet(await readLockFile(options.lock));
  const expected = { mode: options.mode, asset: options.asset, pins };
  const nonce = randomBytes(16).toString('hex');

  const answer = await probe(target, nonce, timeoutMs);
  const report = 'check' in answer ? null : answer;
  const checks = 'check' in answer ? [answer] : reportChecks(answer, expected);
  if (report) {
    const listing = readServer(target, { timeoutMs });
    checks.push(await listing.then((offer) => listingCheck(offer, report, expected), unlisted));
  }

  const passed = checks.every(({ status }) => status !== 'fail');
  const guarded = passed && report?.mode === 'enforce';
  if (!passed) process.exitCode = EXIT_FINDING;
  if (options.json) {
    const result = { url: targetName(target), guarded, nonce, filter: report, checks };
    console.log(escapeHidden(JSON.stringify(result)));
    return;
  }
  const rows = checks.flatMap(({ status, check, message, fix }) => [
    [status === 'ok' ? status : status.toUpperCase(), check, message],
    ...(fix === undefined ? [] : [['', '', `Fix: ${fix}`]]),
  ]);
  const verdict = guarded ? 'is guarded' : passed ? 'is watched, not guarded' : 'is NOT guarded as expected';
  console.log(`${table(rows)}\n\n${targetName(target)} ${verdict}.`);
  if (report) {
    console.log(
      `A hostile server could imitate this answer. To rule that out, find ${nonce} in driftgate's log.`,
    );
  }
}

function unlisted(caught: unknown): Check {
  if (!(caught instanceof DriftgateError)) throw caught;
  const message = `the tools could not be listed: ${caught.message}`;
  if (/\bHTTP 40[13]\b/.test(caught.message)) {
    return warn('list', message, "Give an agent's credentials with --header-env, to check the replies too.");
  }
  return fail(
    'list',
    message,
    'Check the path, that Envoy can reach the server, and that response_header_mode is SEND.',
  );
}
