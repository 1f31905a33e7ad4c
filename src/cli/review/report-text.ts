import { printableLine } from '../../base/printable.js';
import { SECTION_OF, type Subject } from '../../drift/review/compare.js';
import { itemLines, itemText, labelOf, verdictOf } from './item-lines.js';
import { counted } from './output.js';
import { countStatuses, groupByClasses, type Forecast, type Report } from './report.js';
import { MARKDOWN_STYLE, type Style } from './style.js';

function tallies({ items, listing }: Report): string[] {
  return (['tool', 'prompt', 'instructions'] as Subject[]).flatMap((kind) => {
    const counts = Object.entries(countStatuses(items.filter(({ subject }) => subject === kind)))
      .filter(([, count]) => count > 0)
      .map(([status, count]) => (kind === 'instructions' && count === 1 ? status : `${count} ${status}`));
    if (counts.length > 0) return [`${SECTION_OF[kind]}: ${counts.join(', ')}`];
    return kind === 'tool' ? [listing.partial ? 'tools: none to review' : 'tools: none'] : [];
  });
}

function forecastText({ listed, left, restored, uncallable, blocked }: Forecast): string {
  if (blocked) return 'enforce would block the list: a pinned tool is missing, and allowRemovedTools is off';
  const swapped = restored.length > 0 ? `, ${restored.length} of them restored to what was approved` : '';
  const refused =
    uncallable.length > 0 ? `; calls of ${uncallable.join(', ')} would be refused (mandate)` : '';
  return printableLine(`enforce would leave ${left} of ${counted(listed, 'tool')}${swapped}${refused}`);
}

function summary(report: Report): string[] {
  const hinted = report.items.filter(({ hints }) => hints.length > 0).length;
  return [
    ...tallies(report),
    ...(hinted > 0 ? [`${hinted} with review hints, marked "!"`] : []),
    ...(report.forecast ? [forecastText(report.forecast)] : []),
  ];
}

function approveAll({ items, sourceDigest }: Report): string[] {
  const any = items.some(({ status }) => status !== 'approved' && status !== 'removed');
  return any ? [`driftgate approve SOURCE --all --expect ${sourceDigest}`] : [];
}

/** The summary comes last, where a terminal stops scrolling. */
export function reportText(report: Report, style: Style): string {
  const groups = groupByClasses(report.items).map(
    ({ classes, count }) => `${String(count).padStart(5)}  ${classes.join(', ')}`,
  );
  const blocks = [
    ...report.items.filter(({ status }) => status !== 'approved').map((item) => itemText(item, style)),
    ...(groups.length > 0 ? [['By class (for approve --only):', ...groups].join('\n')] : []),
    summary(report).join('\n'),
    ...approveAll(report).map((command) => `To approve all that is shown:\n  ${command}`),
  ];
  return blocks.join('\n\n');
}

export function reportMarkdown(report: Report): string {
  const style = MARKDOWN_STYLE;
  const pending = report.items.filter(({ status }) => status !== 'approved');
  const rows = groupByClasses(report.items).map(
    ({ classes, count }) => `| ${classes.map((name) => `\`${name}\``).join(', ')} | ${count} |`,
  );
  const blocks = [
    `## driftgate: ${pending.length > 0 ? `${counted(pending.length, 'change')} to review` : 'no changes'}`,
    summary(report)
      .map((line) => `- ${style.text(line)}`)
      .join('\n'),
    ...(rows.length > 0 ? [['| Class | Count |', '| --- | --: |', ...rows].join('\n')] : []),
    ...pending.flatMap((item) => [
      `<h3><code>${style.text(labelOf(item))}</code> ${verdictOf(item)}</h3>`,
      `<pre>\n${itemLines(item, style).join('\n')}\n</pre>`,
    ]),
    ...approveAll(report).map((command) => `To approve all that is shown: \`${command}\``),
  ];
  return blocks.join('\n\n');
}
