import { assetPath, get, queryString } from './api.js';
import { CHANGE_LABELS, changeText, hintBadge, riskBadge } from './diff.js';
import { el, fill, refill } from './dom.js';
import { confirmApproval, confirmRejection, decide } from './queue-bulk.js';
import { queueDetail } from './queue-detail.js';
import { badge, count, empty, latestOnly, nameOf, select, toast } from './widgets.js';

const KINDS = new Map([
  ['', ['All changes', () => true]],
  ['hinted', ['With hints', (item) => item.hintCount > 0]],
  ['unhinted', ['Without hints', (item) => item.hintCount === 0]],
  ['cosmetic', ['Cosmetic', (item) => item.impact === 'cosmetic']],
  ['new', ['New', (item) => item.status === 'unpinned']],
  ...[...CHANGE_LABELS].map(([change, label]) => [
    change,
    [`Only ${label}`, (item) => item.changes.join() === change],
  ]),
]);
const STALE = 'Not approved: the server or another reviewer changed this after it was shown.';

const keyOf = (item) => item && `${item.asset} ${item.subject} ${item.digest}`;

/** The list follows the registry. The open entry doesn't: a diff never changes under its reader. */
export function queuePage({ query, overview, go, sync }) {
  const place = { asset: query.get('asset') ?? '', state: query.get('state') ?? '' };
  const filter = { kind: '', name: '' };
  const selected = new Map();
  let queue = { items: [], total: 0 };
  let visible = [];
  let open;
  /** Where the open entry is in the list, or was until it left. */
  let position = 0;

  const list = el('ul.scroll', { 'aria-label': 'Changes to review' });
  const listHead = el('header.row');
  const detail = el('section.card.detail', { 'aria-label': 'Selected change' });
  const panes = el('div.review', el('section.card.queue', listHead, list), detail);
  const body = el('div');
  const rowOf = (item) => list.querySelector(`button[data-key="${CSS.escape(keyOf(item))}"]`);

  function notePosition() {
    const index = visible.findIndex((item) => keyOf(item) === keyOf(open));
    if (index >= 0) position = index;
    return index >= 0;
  }

  function mark(item) {
    open = item;
    notePosition();
    list.querySelector('[aria-current]')?.removeAttribute('aria-current');
    rowOf(item)?.setAttribute('aria-current', 'true');
    rowOf(item)?.scrollIntoView({ block: 'nearest' });
  }

  function showDetail(item, alert) {
    const actions = {
      approve: (keepOld) => approve(item, keepOld),
      reject: () => confirmRejection([item], moveOn),
      reopen: () => decide('reopen', [item]).then(moveOn),
    };
    mark(item);
    fill(detail, queueDetail(item, actions, alert));
    detail.inert = false;
  }

  const openEntry = latestOnly(
    (item) => {
      mark(item);
      detail.inert = true;
      return get(assetPath(item.asset, `/queue/${item.subject}/${item.digest}`)).catch((error) => ({
        error,
      }));
    },
    (item) =>
      item.error ? fill(detail, empty('pulse', "This can't be shown", item.error.message)) : showDetail(item),
  );

  async function approve(item, keepOld) {
    try {
      await decide('approve', [item], { keepOld });
    } catch (error) {
      if (!error.reply?.stale) throw error;
      return showRefusal(error.reply);
    }
    toast(`Approved ${item.name}.`);
    await moveOn();
  }

  async function showRefusal({ stale, instead: [current] }) {
    for (const [key, item] of selected)
      if (stale.some(({ digest }) => digest === item.digest)) selected.delete(key);
    if (current) showDetail(current, `${STALE} This is the diff as it is now.`);
    else {
      open = undefined;
      toast(STALE, 'bad');
    }
    await load();
  }

  /** After a decision, opens the entry that takes the decided one's place. */
  async function moveOn() {
    await load();
    const next = visible[position] ?? visible.at(-1);
    if (next) await openEntry(next);
    else open = undefined;
    drawList();
    rowOf(open)?.focus();
    await sync();
  }

  function toggle(item) {
    if (!selected.delete(keyOf(item))) selected.set(keyOf(item), item);
    drawHead();
  }

  function drawHead() {
    const chosen = [...selected.values()];
    const all = el('input', {
      type: 'checkbox',
      'aria-label': 'Select all that are shown',
      'data-key': 'all',
      checked: chosen.length > 0,
      onchange() {
        selected.clear();
        if (all.checked) for (const item of visible) if (!item.superseded) selected.set(keyOf(item), item);
        drawList();
      },
    });
    all.indeterminate = chosen.length > 0 && chosen.length < visible.length;
    const shown =
      count(visible.length, 'change') + (queue.total > queue.items.length ? ` of ${queue.total}` : '');
    refill(
      listHead,
      el('label.row', !place.state && all, chosen.length > 0 ? `${chosen.length} selected` : shown),
      chosen.length > 0
        ? [
            el('button.small.danger.push', { onclick: () => confirmRejection(chosen, moveOn) }, 'Reject…'),
            el(
              'button.small.primary',
              { onclick: () => confirmApproval(chosen, moveOn, showRefusal) },
              'Approve…',
            ),
          ]
        : el('span.muted.small.push', 'Riskiest first'),
    );
  }

  function row(item) {
    const key = keyOf(item);
    // One stop for Tab; the arrow keys move within the list.
    const tabindex = -1;
    const box = { type: 'checkbox', tabindex, checked: selected.has(key), onchange: () => toggle(item) };
    return el(
      'li',
      !place.state && el('input', { ...box, 'aria-label': `Select ${item.name}` }),
      el(
        'button',
        {
          'data-key': key,
          tabindex,
          'aria-current': key === keyOf(open) && 'true',
          onclick: () => openEntry(item),
        },
        el('span.row', nameOf(item.name), el('span.push', riskBadge(item))),
        el(
          'span.row',
          el('span.muted.small.clipped', `${item.asset} · ${changeText(item)}`),
          el('span.push', item.superseded ? badge('superseded') : hintBadge(item)),
        ),
      ),
    );
  }

  function drawList() {
    const [, isOfKind] = KINDS.get(filter.kind);
    visible = queue.items.filter((item) => isOfKind(item) && item.name.toLowerCase().includes(filter.name));
    const keys = new Set(visible.map(keyOf));
    for (const key of selected.keys()) if (!keys.has(key)) selected.delete(key);
    if (visible.length === 0) {
      open = undefined;
      return fill(body, el('div.card', nothingToShow(queue.total > 0, place.state)));
    }
    if (!body.contains(panes)) fill(body, panes);
    notePosition();
    drawHead();
    refill(list, visible.map(row));
    if (!open) openEntry(visible[0]);
  }

  const load = latestOnly(
    () => get('queue', place),
    (loaded) => {
      queue = loaded;
      drawList();
    },
  );

  function step(by) {
    // When another reviewer has decided on the open entry, the next one is already in its place.
    const next = visible[position + (notePosition() ? by : Math.min(by, 0))];
    if (!next) return;
    openEntry(next);
    rowOf(next).focus();
  }

  function onKey({ key, target }) {
    const inList = list.contains(target);
    if (key === 'j' || (inList && key === 'ArrowDown')) step(1);
    else if (key === 'k' || (inList && key === 'ArrowUp')) step(-1);
    else if (key === 'x') rowOf(open)?.parentNode.querySelector('input')?.click();
    // Approving takes Enter as well, so that no stray letter does it.
    else if (key === 'a') detail.querySelector('#approve')?.focus();
    else if (key === 'r') detail.querySelector('#reject')?.click();
    else return false;
    return true;
  }

  function narrow(change) {
    Object.assign(filter, change);
    open = undefined;
    drawList();
  }

  list.tabIndex = 0;
  const controls = toolbar(
    overview,
    place,
    (change) => go(`#/queue${queryString({ ...place, ...change })}`),
    narrow,
  );
  return { title: 'Review', node: el('div.stack', controls, body), load, onKey };
}

function nothingToShow(isFiltered, state) {
  if (isFiltered) return empty('pulse', 'Nothing matches', 'Change the filters to see the rest.');
  if (state)
    return empty('check', 'Nothing was rejected', 'Rejected changes are kept here, and can be reopened.');
  return empty('check', 'Nothing to review', 'When a gateway sees something unapproved, it appears here.');
}

function toolbar({ assets }, place, move, narrow) {
  const key = (letter, what) => [el('kbd', letter), ` ${what}\u2002`];
  const assetOptions = [['', 'All assets'], ...assets.map(({ id }) => [id, id])];
  const states = [
    ['', 'Pending'],
    ['rejected', 'Rejected'],
  ];
  const kinds = [...KINDS].map(([kind, [label]]) => [kind, label]);
  return el(
    'div.row',
    el('h1', 'Review'),
    el(
      'span.muted.small.keys',
      el('kbd', 'j'),
      ' ',
      key('k', 'move'),
      key('x', 'select'),
      key('a', 'approve'),
      key('r', 'reject'),
    ),
    el('input.push', {
      type: 'search',
      placeholder: 'Filter by name',
      'aria-label': 'Filter by name',
      oninput: (event) => narrow({ name: event.target.value.toLowerCase() }),
    }),
    select('Kind of change', kinds, '', (kind) => narrow({ kind })),
    select('Asset', assetOptions, place.asset, (asset) => move({ asset })),
    select('State', states, place.state, (state) => move({ state })),
  );
}
