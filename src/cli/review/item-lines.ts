import { isJsonObject, type Json } from '../../base/json.js';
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

function verdictOf({ status, changes, impact }: Item): string {
  return changes.length > 0 ? `${status}, ${impact} (${changes.join(', ')})` : status;
}

/** Safe to paste into a shell. */
export function isPlainName(name: string): boolean {
  return /^\w[\w.-]*$/.test(name);
}

/** The flag that approves exactly this. A name that a shell could misread is left out; the digest covers it. */
export function flagFor({ subject, name, digest }: Pick<Comparison, 'subject' | 'name' | 'digest'>): string {
  if (subject === 'instructions') return `--instructions ${digest}`;
  return `--${subject} ${isPlainName(name) ? name : ''}@${digest}`;
}

export function hintLine({ pointer, message, excerpt }: Hint, style: Style): string {
  const line = `! ${pointer || 'the text'} ${message}: "${excerpt}"`;
  return `  ${style.alert(style.text(printableLine(line)))}`;
}

/** With `details`, only those: the rest are told once for all the items that share them. */
export function itemText(item: Item, style: Style, details = item.details): string {
  const mandate = '! mapped to a mandate: check that the mapping still fits its arguments';
  const shared = item.details.length - details.length;
  const more = shared > 0 ? style.faint(` + ${shared} shared`) : '';
  return [
    `${style.strong(style.text(labelOf(item)))}: ${verdictOf(item)}${more}`,
    ...(item.mapped ? [`  ${style.alert(mandate)}`] : []),
    ...item.hints.map((hint) => hintLine(hint, style)),
    ...(item.status === 'unpinned'
      ? cardLines(details, style)
      : details.map((detail) => detailLines(detail, style))),
    `  ${style.faint(`${item.status === 'removed' ? 'to drop the pin' : 'to approve'}: ${flagFor(item)}`)}`,
  ].join('\n');
}

export function detailLines(
  { impact, pointer, summary, before, after, words }: FieldChange,
  style: Style,
): string {
  const heading = `  ${impact.padEnd(10)}  ${style.text(printableLine(pointer ? `${pointer}: ${summary}` : summary))}`;
  const shown = words
    ? words.map((segment, index) => segmentText(segment, index, words.length, style)).join('')
    : (before === undefined ? '' : style.removed(style.text(valueText(before)))) +
      (after === undefined ? '' : style.added(style.text(valueText(after))));
  if (!shown) return heading;
  const isShort = JSON.stringify([before, after]).length < SHORT_VALUE && !shown.includes('\n');
  return isShort ? `${heading}  ${shown}` : `${heading}\n${inGutter(shown)}`;
}

/** All of a new item is added, so it is shown as it is, without marks. */
function cardLines(details: readonly FieldChange[], style: Style): string[] {
  const [prose, lines, short]: [string[], string[], string[]] = [[], [], []];
  for (const { pointer, summary, after = null } of details) {
    const argument = /^new (\w+ argument)$/.exec(summary)?.[1];
    const value = valueText(after);
    if (typeof after === 'string' && (pointer === '/description' || pointer === '')) prose.push(after);
    else if (argument) lines.push(`${argument} ${pointer.replace('/inputSchema/properties/', '')}: ${value}`);
    else if (value === 'null') lines.push(`${pointer}: ${summary}`);
    else (value.length < SHORT_VALUE ? short : lines).push(`${pointer}: ${value}`);
  }
  if (short.length > 0) lines.push(short.join(', '));
  return [
    ...prose.map((text) => inGutter(style.text(text))),
    ...lines.map((line) => `  ${style.text(printableLine(line))}`),
  ];
}

function inGutter(safe: string): string {
  return GUTTER + safe.replaceAll('\n', `\n${GUTTER}`);
}

/** JSON, but a schema's type and description come first and without their keys. */
function valueText(value: Json): string {
  if (!isJsonObject(value)) return JSON.stringify(value);
  const { type, description, ...rest } = value;
  const isPlain = typeof type === 'string' && /^[a-z]+$/.test(type) && typeof description !== 'object';
  if (!isPlain) return JSON.stringify(value);
  const parts = [description, Object.keys(rest).length > 0 ? rest : undefined];
  return [type, ...parts.filter((part) => part !== undefined).map((part) => JSON.stringify(part))].join(' ');
}

/** Only text that didn't change is ever shortened. */
function segmentText({ kind, text }: Segment, index: number, count: number, style: Style): string {
  if (kind !== 'same') return style[kind](style.text(text));
  if (text.length < 3 * CONTEXT_CHARACTERS) return style.text(text);
  const head = index === 0 ? '' : text.slice(0, CONTEXT_CHARACTERS);
  const tail = index === count - 1 ? '' : text.slice(-CONTEXT_CHARACTERS);
  return style.text(head) + style.faint(' … ') + style.text(tail);
}
