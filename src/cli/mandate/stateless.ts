import { within } from '../../files/file-error.js';
import { readBytes, sourceName } from '../../files/read.js';
import { createAtomically } from '../../files/write.js';
import { readSessionInput } from '../../mandate/input.js';
import { parseInput } from '../../mandate/parse-input.js';
import { readKnownHashes, replay, SAVED_SESSION_VERSION, type KnownHashes } from '../../mandate/replay.js';
import type { Report, Verdict } from '../../mandate/result.js';
import { describeBreach } from '../../mandate/rules.js';
import { check, explain, session } from '../../mandate/stateless.js';
import { EXIT_FINDING } from '../exit-code.js';
import { print, type Output } from './print.js';

async function withInput<T>(file: string, use: (input: unknown) => T): Promise<T> {
  if (file === '-' && process.stdin.isTTY) console.error('Reading JSON from stdin; end it with Ctrl-D.');
  const bytes = await readBytes(file);
  return within(sourceName(file), () => use(parseInput(bytes)));
}

function verdictLine({ verdict, rule, detail }: Verdict): string {
  if (verdict === 'ALLOW') return verdict;
  const { limit, value } = detail;
  const why = limit === undefined ? JSON.stringify(value) : describeBreach({ rule, limit, value });
  return `DENY ${rule}: ${why}`;
}

const hashLines = (report: Report): string[] => [
  `fingerprint ${report.fingerprint}`,
  `chain ${report.chain}`,
];

export async function runCheck(file: string, options: Output): Promise<void> {
  const result = await withInput(file, check);
  print(result, options, () => [verdictLine(result), ...hashLines(result.report)]);
  if (result.verdict !== 'ALLOW') process.exitCode = EXIT_FINDING;
}

export async function runSession(file: string, options: Output & { save?: string }): Promise<void> {
  const { input, result } = await withInput(file, (input) => ({ input, result: session(input) }));
  if (options.save !== undefined) {
    const saved = { version: SAVED_SESSION_VERSION, ...readSessionInput(input), ...result };
    await createAtomically(options.save, `${JSON.stringify(saved)}\n`);
  }
  const { decisions, report } = result;
  print(result, options, () => [
    ...decisions.map((decision, index) => `actions[${index}] ${verdictLine(decision)}`),
    `${report.submitted} submitted, ${report.allowed} allowed, ${report.denied} denied`,
    ...hashLines(report),
  ]);
  if (report.denied > 0) process.exitCode = EXIT_FINDING;
}

export function runExplain(options: Output): void {
  const result = explain();
  print(result, options, () => [
    ...result.rules.map(({ n, rule, why }) => `${n}. ${rule.padEnd(9)} ${why}`),
    `${result.principle} The default is ${result.default}.`,
  ]);
}

export async function runReplay(file: string, options: Output & KnownHashes): Promise<void> {
  const known = readKnownHashes(options);
  const result = await withInput(file, (saved) => replay(saved, known));
  print(result, options, () => [
    `${result.intact ? 'INTACT' : 'ALTERED'}: ${result.report.submitted} actions`,
    ...result.mismatches.map(
      ({ field, claimed, computed }) =>
        `${field} is ${JSON.stringify(claimed)}, but the session gives ${JSON.stringify(computed)}`,
    ),
    ...(result.intact ? hashLines(result.report) : []),
    ...(result.covers_mandate ? [] : ['Of the mandate only the cap was checked; --chain checks all of it.']),
  ]);
  if (!result.intact) process.exitCode = EXIT_FINDING;
}
