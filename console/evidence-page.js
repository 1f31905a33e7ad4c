import { get, queryString } from './api.js';
import { CHANGE_LABELS } from './diff.js';
import { el, refill, serverText } from './dom.js';
import { badge, dialog, empty, exactTime, latestOnly, nameOf, select, table } from './widgets.js';

const CHOICES = {
  class: [
    ...['descriptor_drift', 'unpinned_tool', 'removed_tool', 'unchecked'],
    ...['spec_unavailable', 'spec_stale', 'pdp_unavailable', 'pdp_disagreement'],
  ],
  severity: ['critical', 'warning', 'info'],
  decision: ['stripped', 'restored', 'annotated', 'allowed', 'blocked'],
};
const TONES = new Map([
  ['critical', 'bad'],
  ['warning', 'warn'],
]);
const HEADINGS = ['Time', 'Severity', 'Class', 'Asset', 'Subject', 'Decision', 'Details'];

/** When the gateway saw it, if it said. */
function timeOf({ event, receivedAt }) {
  const time = new Date(event.time ?? NaN).getTime();
  return Number.isNaN(time) ? receivedAt : time;
}

function showEvent({ asset, event, receivedAt }) {
  const facts = Object.entries({ asset, received: exactTime(receivedAt), ...event })
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [el('dt', name), el('dd.mono.verbatim', serverText([value].flat().join(', ')))]);
  dialog({ title: event.class, wide: true, body: el('dl.facts.scroll', facts) });
}

function row(entry) {
  const { seq, asset, event } = entry;
  const changes = event.changes?.map((change) => CHANGE_LABELS.get(change) ?? change).join(', ');
  const subject = event.tool_name ?? event.subject;
  return el(
    'tr',
    el('td.muted', el('time', exactTime(timeOf(entry)))),
    el('td', badge(event.severity, TONES.get(event.severity))),
    el('td', el('code', event.class)),
    el('td', asset),
    el(
      'td',
      subject && el('span.clipped', nameOf(subject)),
      el('span.muted.small.clipped', serverText([changes, event.note].filter(Boolean).join(' · '))),
    ),
    el('td', event.decision, event.count > 1 && el('span.muted', ` ×${event.count}`)),
    el('td.end', el('button.small', { 'data-key': seq, onclick: () => showEvent(entry) }, 'View')),
  );
}

export function evidencePage({ query, overview }) {
  const filter = Object.fromEntries(
    ['asset', 'search', ...Object.keys(CHOICES)].map((key) => [key, query.get(key) ?? '']),
  );
  /** Where each page past the first begins. */
  const cursors = [];
  const body = el('div.stack');
  const state = el('span');
  let isPaused = false;
  let shown;

  const draw = latestOnly(
    () => get('evidence', { ...filter, before: cursors.at(-1) }),
    ({ events, more }) => {
      const isLive = !isPaused && cursors.length === 0;
      const stamp = `${isLive} ${events.map(({ seq }) => seq)}`;
      if (stamp === shown) return;
      shown = stamp;
      const turn = (label, disabled, move) =>
        el('button', { disabled, 'data-key': label, onclick: () => (move(), draw()) }, label);
      refill(state, isLive ? badge('● Live', 'good') : badge('Paused'));
      refill(
        body,
        events.length > 0
          ? table(HEADINGS, events.map(row))
          : el(
              'div.card',
              empty('pulse', 'No evidence', 'What gateways report appears here, if it matches the filters.'),
            ),
        (more || cursors.length > 0) &&
          el(
            'div.row',
            turn('Newer', cursors.length === 0, () => cursors.pop()),
            turn('Older', !more, () => cursors.push(events.at(-1).seq)),
          ),
      );
    },
  );

  function narrow(key, value) {
    filter[key] = value;
    cursors.length = 0;
    history.replaceState(null, '', `#/evidence${queryString(filter)}`);
    return draw();
  }

  const chooser = (key, values) =>
    select(key, [['', `Any ${key}`], ...values.map((value) => [value, value])], filter[key], (value) =>
      narrow(key, value),
    );
  const pause = el('button.quiet', 'Pause');
  pause.onclick = () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? 'Resume' : 'Pause';
    return draw();
  };
  const controls = el(
    'div.row',
    [el('h1', 'Evidence'), state, pause],
    el('input.push', {
      type: 'search',
      value: filter.search,
      placeholder: 'Tool, caller or note',
      'aria-label': 'Search by tool, caller or note',
      oninput: (event) => narrow('search', event.target.value),
    }),
    chooser(
      'asset',
      overview.assets.map(({ id }) => id),
    ),
    Object.entries(CHOICES).map(([key, values]) => chooser(key, values)),
  );
  const tick = () => !isPaused && cursors.length === 0 && draw();
  return { title: 'Evidence', node: el('div.stack', controls, body), tick };
}
