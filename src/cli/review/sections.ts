import { printableLine } from '../../base/printable.js';
import { RISK, type FieldChange } from '../../drift/review/field-change.js';
import { factorChanges, type SharedChanges } from '../../drift/review/shared-changes.js';
import { detailLines, itemText, labelOf } from './item-lines.js';
import type { Item } from './report.js';
import type { Style } from './style.js';
import type { View } from './view.js';

const LINE_WIDTH = 100;
/** Past this share, the items that lack a change are named instead. */
const MOST = 0.8;
const GROUPS_TO_REFER_TO = 10;

type Group = SharedChanges<Item>;

export interface Section {
  readonly title: string;
  /** Safe to print in the style that they were made for. */
  readonly blocks: readonly string[];
  readonly isUrgent?: true;
}

export function isFlagged({ status, hints, mapped }: Item): boolean {
  return status !== 'approved' && (hints.length > 0 || mapped);
}

/** Every change to the items, told once. A flagged item is always shown whole. */
export function sectionsOf({ items, withdrawal }: View, style: Style): Section[] {
  const flagged = items.filter(isFlagged);
  const others = (...statuses: Item['status'][]) =>
    items.filter((item) => !isFlagged(item) && statuses.includes(item.status));
  const [changed, added, removed] = [others('drifted', 'equivalent'), others('unpinned'), others('removed')];
  const sections: Section[] = [
    {
      title: `Read first (${flagged.length})`,
      blocks: flagged.map((item) => itemText(item, style)),
      isUrgent: true,
    },
    { title: `Changed (${changed.length})`, blocks: factoredBlocks(changed, style) },
    { title: `New (${added.length})`, blocks: factoredBlocks(added, style) },
    {
      title: `No longer listed (${removed.length})`,
      blocks:
        removed.length > 0
          ? [nameLines(removed, style), `To drop their pins:\n  ${style.text(withdrawal)}`]
          : [],
    },
  ];
  return sections.filter(({ blocks }) => blocks.length > 0);
}

function factoredBlocks(items: readonly Item[], style: Style): string[] {
  const { shared, own } = factorChanges(items);
  const riskOf = (details: readonly FieldChange[]) => details[0]?.risk ?? RISK.none;
  return [
    ...[...own]
      .filter(([item, details]) => details.length > 0 || item.status === 'unpinned')
      .map(([item, details]) => ({
        risk: item.status === 'unpinned' ? item.risk : riskOf(details),
        text: itemText(item, style, details),
      })),
    ...shared.map((group, index) => ({
      risk: riskOf(group.details),
      text: sharedText(shared, index, items, style),
    })),
  ]
    .sort((a, b) => b.risk - a.risk)
    .map(({ text }) => text);
}

function sharedText(groups: readonly Group[], index: number, all: readonly Item[], style: Style): string {
  const { entries = [], details = [] } = groups[index] ?? {};
  const isAll = entries.length === all.length;
  const heading = `group ${index + 1}: shared by ${isAll ? 'all' : `${entries.length} of these`} ${all.length}`;
  const lines = [style.strong(heading), ...details.map((detail) => detailLines(detail, style))];
  if (isAll || details.every(({ impact }) => impact === 'cosmetic')) return lines.join('\n');

  const sharers = new Set(entries);
  if (entries.length > MOST * all.length) {
    const exceptions = all.filter((item) => !sharers.has(item));
    return [...lines, nameLines(exceptions, style, 'in all but:')].join('\n');
  }
  const part = groups
    .slice(0, Math.min(index, GROUPS_TO_REFER_TO))
    .findIndex((group) => group.entries.every((item) => sharers.has(item)));
  const told = new Set(groups[part]?.entries);
  const rest = entries.filter((item) => !told.has(item));
  return [...lines, nameLines(rest, style, part < 0 ? 'in:' : `in group ${part + 1}, and:`)].join('\n');
}

function nameLines(items: readonly Item[], style: Style, lead?: string): string {
  const names = items
    .map((item) => (item.subject === 'tool' ? printableLine(item.name) : labelOf(item)))
    .sort();
  const lines: string[] = [];
  for (const name of names.map((text) => (/^[\w. -]+$/.test(text) ? text : JSON.stringify(text)))) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + name.length < LINE_WIDTH)
      lines[lines.length - 1] = `${last}, ${name}`;
    else lines.push(lead && last === undefined ? `${lead} ${name}` : name);
  }
  return `  ${style.text(lines.join(',\n    '))}`;
}
