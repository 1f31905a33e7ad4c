import type { KeyObject } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { DriftgateError } from '../../base/error.js';
import { loadConfig } from '../../config/load.js';
import { systemCodeOf } from '../../files/file-error.js';
import { readLines } from '../../files/lines.js';
import { sourceName } from '../../files/read.js';
import { publicKeyText, type Checkpoint } from '../../ledger/checkpoint.js';
import { exportLines } from '../../ledger/export.js';
import { hasUnsharedKeys, keyFileOf, locationOf } from '../../ledger/settings.js';
import { publicKeysOf, readPublicKeys, rotateKey, toPem } from '../../ledger/signing-key.js';
import { summarise } from '../../ledger/summary.js';
import { loggedCheckpoints, verifyLines, type Trust } from '../../ledger/verify.js';
import { EXIT_FINDING } from '../exit-code.js';
import { table } from '../table.js';
import { print } from './print.js';
import { withLedger, type LedgerFlags } from './with-ledger.js';

export interface VerifyFlags extends LedgerFlags {
  readonly key?: string[];
  readonly log?: string[];
}

export interface SummaryFlags extends LedgerFlags {
  readonly since?: string;
}

function withExport<Result>(flags: LedgerFlags, use: (pages: AsyncIterable<string[]>) => Promise<Result>) {
  return withLedger(flags, async (ledger) => use(exportLines(await ledger.store())), { mustExist: true });
}

export async function runExport(flags: LedgerFlags): Promise<void> {
  async function* asText(pages: AsyncIterable<string[]>) {
    for await (const lines of pages) yield `${lines.join('\n')}\n`;
  }
  await withExport(flags, (pages) => pipeline(pages, asText, process.stdout)).catch((caught: unknown) => {
    if (systemCodeOf(caught) !== 'EPIPE') throw caught;
  });
}

async function configuredKeys(flags: LedgerFlags): Promise<KeyObject[]> {
  const file = keyFileOf(await loadConfig({ file: flags.config }));
  const keys = await publicKeysOf(file);
  if (keys.length > 0) return keys;
  throw new DriftgateError('input', `${file}: there is no signing key; check --config, or verify with --key`);
}

async function trustedKeys(file: string | undefined, flags: VerifyFlags): Promise<Trust['keys']> {
  if (flags.key) return new Set((await readPublicKeys(flags.key)).map(publicKeyText));
  if (file === undefined) {
    const config = await loadConfig({ file: flags.config });
    if (hasUnsharedKeys(config, await locationOf(config, process.env))) return 'any';
  }
  return new Set((await configuredKeys(flags)).map(publicKeyText));
}

async function checkpointsIn(log: string): Promise<Checkpoint[]> {
  const found = await loggedCheckpoints(readLines(log), sourceName(log));
  if (found.length > 0) return found;
  throw new DriftgateError('input', `${sourceName(log)}: holds no checkpoint`);
}

export async function runVerify(file: string | undefined, flags: VerifyFlags): Promise<void> {
  const logged = (await Promise.all((flags.log ?? []).map(checkpointsIn))).flat();
  const trust = { keys: await trustedKeys(file, flags), logged };
  const verify = (pages: AsyncIterable<string[]>) => verifyLines(pages, trust);
  const result = await (file === undefined ? withExport(flags, verify) : verify(readLines(file)));
  const { broken, receipts, keys } = result;
  if (file !== undefined && !broken && receipts === 0) {
    throw new DriftgateError('input', `${sourceName(file)}: holds no receipts`);
  }

  const keys_trusted = trust.keys !== 'any';
  print({ ...result, keys_trusted }, flags, () => {
    if (broken) return [`BROKEN at receipt ${broken.seq}: ${broken.problem}`];
    return [
      `OK: ${receipts} receipts${keys.length > 0 ? `, signed by ${keys.join(', ')}` : ''}`,
      ...(logged.length > 0 ? [`${logged.length} logged checkpoints are in the chain`] : []),
      ...(keys_trusted
        ? []
        : ["The keys were taken from the store. To check them, give each replica's with --key."]),
    ];
  });
  if (broken) process.exitCode = EXIT_FINDING;
}

export async function runSummary(flags: SummaryFlags): Promise<void> {
  const { since = '1970-01-01' } = flags;
  if (!z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(since).success) {
    throw new DriftgateError(
      'input',
      '--since must be a date or a time with its zone, such as 2030-01-31T12:00:00Z',
    );
  }
  const decisions = await withExport(flags, (pages) => summarise(pages, Date.parse(since)));
  print({ decisions }, flags, () =>
    table([
      ['COUNT', 'VERDICT', 'RULE', 'MODE', 'ASSET', 'TOOL', 'LATEST REASON'],
      ...decisions.map(({ count, verdict, rule, mode, asset, tool, last }) =>
        [...[count, verdict, rule, mode, asset], ...[tool ?? '-', last.reason ?? '']].map(String),
      ),
    ]).split('\n'),
  );
}

export async function runKey(flags: LedgerFlags): Promise<void> {
  const keys = await configuredKeys(flags);
  const pem = toPem(keys);
  print({ keys: keys.map(publicKeyText), pem }, flags, () => pem.trimEnd().split('\n'));
}

export async function runRotateKey(flags: LedgerFlags): Promise<void> {
  const file = keyFileOf(await loadConfig({ file: flags.config }));
  const key = publicKeyText(await rotateKey(file));
  print({ file, key }, flags, () => [
    `${file} now holds the key ${key}; a service uses it from its next start`,
  ]);
}
