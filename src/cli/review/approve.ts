import { DriftgateError } from '../../base/error.js';
import { printableLine } from '../../base/printable.js';
import type { Marked } from '../../drift/pin-set.js';
import { applyReviewed } from '../../drift/review/apply-reviewed.js';
import { isDrift, nameKeyOf } from '../../drift/review/compare.js';
import { updateLockFile } from '../../pins/lock-file-update.js';
import { chooseByAsking, chooseInBulk, chooseNamed } from './choose.js';
import { hintLine, labelOf } from './item-lines.js';
import type { NamingOptions, SourceOptions } from './options.js';
import { counted, printJson, remark } from './output.js';
import { reportText } from './report-text.js';
import { buildReport, type Item, type Report } from './report.js';
import { classesIn, selectorsOf, wholeDigest, type Selector } from './selector.js';
import { readSource } from './source.js';
import { terminalStyle } from './style.js';
import { viewOf } from './view.js';
import { openWorkspace, readPins, warnIfUnguarded } from './workspace.js';

export interface ApproveOptions extends SourceOptions, NamingOptions {
  readonly all?: boolean;
  readonly only?: readonly string[];
  readonly expect?: string;
  readonly keepOld?: boolean;
}

export async function approve(source: readonly string[], options: ApproveOptions): Promise<void> {
  const selectors = selectorsOf(options);
  const only = classesIn(options.only);
  const inBulk = options.all ?? only !== undefined;
  const expected = options.expect === undefined ? undefined : wholeDigest(options.expect, '--expect');
  if (options.seen && inBulk && expected === undefined) {
    throw new DriftgateError(
      'input',
      '--seen holds whatever the server sent, so --all and --only need the --expect that `driftgate diff --seen` prints',
    );
  }

  const workspace = await openWorkspace(options);
  const pins = await readPins(workspace);
  const listing = await readSource(source, options, workspace);
  const report = await buildReport({ ...pins, optional: unnamed(pins, selectors) }, listing, workspace);
  if (expected !== undefined) refuseIfChanged(report, expected, options);

  const { items } = report;
  const picked =
    inBulk || selectors.length > 0
      ? [
          ...selectors.flatMap((selector) => chooseNamed(items, selector)),
          ...(inBulk ? chooseInBulk(items, only) : []),
        ]
      : await chooseByAsking(items);
  const chosen = new Set(picked.filter(({ status }) => status !== 'approved'));
  if (chosen.size > 0) {
    const keys = new Set([...chosen].map(nameKeyOf));
    const optional = listing.optional?.filter((each) => keys.has(nameKeyOf(each))) ?? [];
    await updateLockFile(workspace.lockPath, (current) => ({
      ...applyReviewed(current, { pins, comparisons: items, chosen }, options),
      optional: [...(current.optional ?? []), ...optional],
    }));
  }

  const waiting = items.filter((item) => isDrift(item) && !chosen.has(item)).length;
  printOutcome([...chosen], waiting, workspace.lockPath, options);
  if (picked.some(({ subject, status }) => subject === 'tool' && status === 'removed'))
    warnIfUnguarded(workspace);
}

/** The marks that still count. Naming an optional tool that is not listed approves its removal, as for any other. */
function unnamed({ optional = [] }: Marked, selectors: readonly Selector[]): Marked['optional'] {
  return optional.filter(
    (mark) =>
      !selectors.some(({ subject, name = mark.name }) => subject === mark.subject && name === mark.name),
  );
}

function refuseIfChanged(report: Report, expected: string, options: ApproveOptions): void {
  if (report.sourceDigest === expected) return;
  console.error(`${reportText(report, terminalStyle(process.stderr), viewOf(report, options))}\n`);
  throw new DriftgateError('conflict', 'the source changed since it was reviewed. Nothing was approved');
}

function printOutcome(
  chosen: readonly Item[],
  waiting: number,
  lock: string,
  { json }: ApproveOptions,
): void {
  if (json) {
    const entries = (isRemoval: boolean) =>
      chosen
        .filter(({ status }) => (status === 'removed') === isRemoval)
        .map(({ subject, name, digest, hints }) => ({ subject, name, digest, hints }));
    return printJson({ lock, approved: entries(false), dropped: entries(true), waiting });
  }
  const style = terminalStyle(process.stdout);
  const lines = chosen.flatMap((item) => [
    `${item.status === 'removed' ? 'Dropped the pin of' : 'Approved'} ${style.text(labelOf(item))} ${style.faint(item.digest)}`,
    ...item.hints.map((hint) => hintLine(hint, style)),
  ]);
  console.log(
    lines.length > 0 ? lines.join('\n') : `Nothing to approve: ${printableLine(lock)} is unchanged.`,
  );
  if (waiting > 0) remark(`${counted(waiting, 'change')} left to review: see \`driftgate diff\`.`);
}
