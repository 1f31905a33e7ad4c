import { printableLine } from '../../base/printable.js';
import { SECTION_OF, SUBJECTS } from '../../drift/review/compare.js';
import { labelOf } from './item-lines.js';
import { counted } from './output.js';
import { countStatuses, groupByClasses, type Forecast, type Report } from './report.js';
import { isFlagged, sectionsOf } from './sections.js';
import { MARKDOWN_STYLE, type Style } from './style.js';
import type { View } from './view.js';

const MAX_NAMED_IN_SUMMARY = 10;
/** In Markdown, a longer section starts collapsed. */
const MAX_OPEN_LINES = 100;

function tallies({ items, listing }: Report): string[] {
  return SUBJECTS.flatMap((kind) => {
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
  const flagged = report.items.filter(isFlagged).map(labelOf);
  const named = flagged.slice(0, MAX_NAMED_IN_SUMMARY).join(', ');
  const more = flagged.length > MAX_NAMED_IN_SUMMARY ? ', …' : '';
  return [
    ...tallies(report),
    ...(flagged.length > 0 ? [`${flagged.length} marked "!", to read first: ${named}${more}`] : []),
    ...(report.forecast ? [forecastText(report.forecast)] : []),
  ];
}

/** The summary comes last, where a terminal stops scrolling. */
export function reportText(report: Report, style: Style, view: View): string {
  const { command } = view;
  const groups = groupByClasses(report.items).map(
    ({ classes, count }) => `${String(count).padStart(5)}  ${classes.join(',')}`,
  );
  return [
    ...sectionsOf(view, style).flatMap(({ title, blocks }) => [style.strong(`── ${title} ──`), ...blocks]),
    ...(groups.length > 0 ? [['By class (for --only, in diff and approve):', ...groups].join('\n')] : []),
    style.text(summary(report).join('\n')),
    ...(command ? [`To approve what is shown:\n  ${style.text(command)}`] : []),
  ].join('\n\n');
}

export function reportMarkdown(report: Report, view: View): string {
  const { command } = view;
  const style = MARKDOWN_STYLE;
  const pending = report.items.filter(({ status }) => status !== 'approved').length;
  const rows = groupByClasses(report.items).map(
    ({ classes, count }) => `| \`${classes.join(',')}\` | ${count} |`,
  );
  // A blank line ends any HTML block but one that starts with <pre>, so each <pre> starts a block.
  const pre = (safe: string) => `<pre>\n${safe}\n</pre>`;
  const sections = sectionsOf(view, style).flatMap(({ title, blocks, isUrgent }) => {
    const text = blocks.join('\n\n');
    const isOpen = isUrgent ?? text.split('\n').length <= MAX_OPEN_LINES;
    return [`<details${isOpen ? ' open' : ''}><summary><b>${title}</b></summary>`, pre(text), '</details>'];
  });
  return [
    `## driftgate: ${pending > 0 ? `${counted(pending, 'change')} to review` : 'no changes'}`,
    pre(style.text(summary(report).join('\n'))),
    ...(rows.length > 0 ? [['| Class | Count |', '| --- | --: |', ...rows].join('\n')] : []),
    ...sections,
    ...(command ? ['To approve what is shown:', pre(style.text(command))] : []),
  ].join('\n\n');
}
