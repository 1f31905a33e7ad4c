import type { Json } from '../../base/json.js';
import { printableLine } from '../../base/printable.js';
import type { Comparison } from '../../drift/review/compare.js';
import type { FieldChange } from '../../drift/review/field-change.js';
import type { Hint } from '../../drift/review/hints.js';
import type { Segment } from '../../drift/review/word-diff.js';
import type { Item } from './report.js';
import type { Style } from './style.js';

const CONTEXT_CHARACTERS = 70;
const SHORT_VALUE = 50;
/** Starts each line of a server's text, so that none can pass for one of ours. */
const GUTTER = '      │ ';

export function labelOf({ subject, name }: Pick<Comparison, 'subject' | 'name'>): string {
  return subject === 'instructions' ? subject : `${subject} ${printableLine(name)}`;
}

export function verdictOf({ status, changes, impact }: Item): string {
  return changes.length > 0 ? `${status}, ${impact} (${changes.join(', ')})` : status;
}

/** The flag that approves exactly this. A name that a shell could misread is left out; the digest covers it. */
export function flagFor({ subject, name, digest }: Pick<Comparison, 'subject' | 'name' | 'digest'>): string {
  if (subject === 'instructions') return `--instructions ${digest}`;
  return `--${subject} ${/^\w[\w.-]*$/.test(name) ? name : ''}@${digest}`;
}

export function hintLine({ pointer, message, excerpt }: Hint, style: Style): string {
  const line = `! ${pointer || 'the text'} ${message}: "${excerpt}"`;
  return `  ${style.alert(style.text(printableLine(line)))}`;
}

/** For a terminal. */
export function itemText(item: Item, style: Style): string {
  return [`${style.strong(style.text(labelOf(item)))}: ${verdictOf(item)}`, ...itemLines(item, style)].join(
    '\n',
  );
}

export function itemLines(item: Item, style: Style): string[] {
  const mandate = '! mapped to a mandate: check that the mapping still fits its arguments';
  return [
    ...(item.mapped ? [`  ${style.alert(mandate)}`] : []),
    ...item.hints.map((hint) => hintLine(hint, style)),
    ...item.details.map((detail) => detailLines(detail, style)),
    `  ${style.faint(`${item.status === 'removed' ? 'to drop the pin' : 'to approve'}: ${flagFor(item)}`)}`,
  ];
}

function detailLines({ impact, pointer, summary, before, after, words }: FieldChange, style: Style): string {
  const heading = `  ${impact.padEnd(10)}  ${style.text(printableLine(pointer ? `${pointer}: ${summary}` : summary))}`;
  const json = (value: Json) => style.text(JSON.stringify(value));
  const shown = words
    ? words.map((segment, index) => segmentText(segment, index, words.length, style)).join('')
    : (before === undefined ? '' : style.removed(json(before))) +
      (after === undefined ? '' : style.added(json(after)));
  if (!shown) return heading;
  if (!words && JSON.stringify([before, after]).length < SHORT_VALUE) return `${heading}  ${shown}`;
  return `${heading}\n${GUTTER}${shown.replaceAll('\n', `\n${GUTTER}`)}`;
}

/** Only text that didn't change is ever shortened. */
function segmentText({ kind, text }: Segment, index: number, count: number, style: Style): string {
  if (kind !== 'same') return style[kind](style.text(text));
  if (text.length < 3 * CONTEXT_CHARACTERS) return style.text(text);
  const head = index === 0 ? '' : text.slice(0, CONTEXT_CHARACTERS);
  const tail = index === count - 1 ? '' : text.slice(-CONTEXT_CHARACTERS);
  return style.text(head) + style.faint(' … ') + style.text(tail);
}
