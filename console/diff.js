import { el, serverText } from './dom.js';
import { badge, count, nameOf, shortDigest } from './widgets.js';

const RISKS = [['Cosmetic'], ['Low risk'], ['Medium risk', 'warn'], ['High risk', 'bad']];
export const CHANGE_LABELS = new Map([
  ['description_changed', 'description'],
  ['input_schema_changed', 'input schema'],
  ['output_schema_changed', 'output schema'],
  ['annotation_changed', 'annotations'],
  ['metadata_changed', 'metadata'],
]);

export const riskBadge = ({ risk }) => badge(...RISKS[risk]);
export const hintBadge = ({ hintCount }) => hintCount > 0 && badge(count(hintCount, 'hint'), 'warn');

/** Such as "description, input schema" or "new tool". */
export function changeText({ subject, status, changes }) {
  if (subject === 'instructions') return { unpinned: 'new', removed: 'removed' }[status] ?? 'text changed';
  if (status === 'unpinned') return `new ${subject}`;
  if (status === 'removed') return `${subject} removed`;
  const labels = changes.map((change) => CHANGE_LABELS.get(change)).join(', ');
  return subject === 'prompt' ? `prompt ${labels}` : labels;
}

export function sides([left, right], before, after) {
  const side = (title, content) => el('div', el('h4', title), content || el('span.muted', 'Absent'));
  return el('div.sides', side(left, before), side(right, after));
}

function prose(words, kind, tag) {
  const parts = words.filter((word) => word.kind === 'same' || word.kind === kind);
  const marked = parts.map((word) =>
    word.kind === kind ? el(tag, serverText(word.text)) : serverText(word.text),
  );
  return parts.length > 0 && el('p.verbatim', marked);
}

function detailView({ summary, pointer, impact, words, before, after }, titles) {
  const value = (text, tag) => text !== undefined && el('pre', el(tag, serverText(text)));
  return el(
    'section.change',
    el(
      'div.row',
      el(
        'h3.verbatim',
        serverText(summary.replace(/^[a-z]+\b/, (word) => word[0].toUpperCase() + word.slice(1))),
      ),
      el('code.muted.verbatim', serverText(pointer)),
      el('span.push', badge(impact, impact === 'structural' ? 'accent' : '')),
    ),
    words
      ? sides(titles, prose(words, 'removed', 'del'), prose(words, 'added', 'ins'))
      : (before ?? after) !== undefined && sides(titles, value(before, 'del'), value(after, 'ins')),
  );
}

function hintsView(hints) {
  const line = ({ message, excerpt, pointer }) =>
    el(
      'li.verbatim',
      el('code.muted', serverText(pointer || 'The text')),
      ' ',
      serverText(message),
      excerpt && [': ', el('q', serverText(excerpt))],
    );
  return el('section.notice.warn', el('h3', 'Read this one closely'), el('ul', hints.map(line)));
}

/** One descriptor's hints and changes, side by side under two titles. */
export function diffView({ hints, details }, titles) {
  return [hints.length > 0 && hintsView(hints), details.map((detail) => detailView(detail, titles))];
}

/** Many descriptors' changes. Each is drawn when it is opened. */
export function changeList(changes, titles) {
  if (changes.length === 0) return el('p.muted', 'No approval changes.');
  const entry = (change) => {
    const body = el('div.stack');
    const draw = () => body.hasChildNodes() || body.append(el('div.stack', diffView(change, titles)));
    const heading = [nameOf(change.name), ' ', el('span.muted', changeText(change)), ' '];
    return el(
      'details.changed',
      { open: changes.length <= 3, ontoggle: draw },
      el('summary', heading, shortDigest(change.digest), ' ', hintBadge(change)),
      body,
    );
  };
  return el('div.scroll', changes.map(entry));
}
