import { assetPath, get, post, queryString } from './api.js';
import { el, refill, serverText } from './dom.js';
import { historyView } from './history.js';
import { confirmImport, exportLock } from './lock-file.js';
import {
  ago,
  badge,
  count,
  dialog,
  empty,
  latestOnly,
  nameOf,
  noteField,
  shortDigest,
  table,
  tabs,
  toast,
} from './widgets.js';

async function showPin(id, { name, subject, digest }) {
  const { text } = await get(assetPath(id, `/pins/${subject}/${digest}`));
  dialog({ title: nameOf(name), wide: true, body: el('pre.scroll', { tabindex: 0 }, serverText(text)) });
}

function confirmWithdrawal(id, { name, subject, digest, variants }, done) {
  const effect =
    variants > 1
      ? 'Its other variants stay approved.'
      : 'In enforce mode, agents lose it when the gateway next refreshes.';
  dialog({
    title: ['Withdraw ', nameOf(name), '?'],
    body: [el('p.muted', effect), noteField()],
    action: 'Withdraw',
    tone: 'danger',
    async submit({ note }) {
      await post(assetPath(id, '/withdraw'), { items: [{ subject, digest }], note });
      toast(`Withdrew ${name}.`);
      await done();
    },
  });
}

async function approvedView(id, done) {
  const { pins } = await get(assetPath(id));
  if (pins.length === 0) {
    return el(
      'div.card',
      empty('gate', 'Nothing is approved', 'Import a lock file, or approve from the queue.'),
    );
  }
  const row = (pin) => {
    const button = (style, label, onclick) =>
      el(style, { onclick, 'data-key': label + pin.digest, 'aria-label': `${label} ${pin.name}` }, label);
    return el(
      'tr',
      el(
        'td',
        el(
          'div.row',
          nameOf(pin.name),
          pin.subject === 'prompt' && badge('prompt'),
          pin.variants > 1 && badge(`one of ${pin.variants} variants`, 'accent'),
        ),
        el('span.muted.small.clipped', serverText(pin.excerpt)),
      ),
      el('td', shortDigest(pin.digest)),
      el('td.muted', ago(pin.at), ` by ${pin.actor}, in version ${pin.since}`),
      el(
        'td.end',
        button('button.small', 'View', () => showPin(id, pin)),
        ' ',
        button('button.small.danger', 'Withdraw', () => confirmWithdrawal(id, pin, done)),
      ),
    );
  };
  return table(
    ['Name', 'Digest', 'Approved', 'Actions'],
    pins.toSorted((a, b) => a.name.localeCompare(b.name)).map(row),
  );
}

export function assetPage({ path: [, id, tab], sync }) {
  const isHistory = tab === 'history';
  const state = el('span.row');
  const body = el('div.stack');
  const picker = el('input', {
    type: 'file',
    accept: '.json',
    hidden: true,
    onchange: () => confirmImport(id, picker.files[0], sync).finally(() => (picker.value = '')),
  });
  const draw = latestOnly(
    () => (isHistory ? historyView : approvedView)(id, sync),
    (view) => refill(body, view),
  );
  let shownVersion;

  async function load({ assets }) {
    const asset = assets.find((candidate) => candidate.id === id);
    if (!asset) return refill(body, el('div.card', empty('gate', 'There is no such asset')));
    const queueLink = el(
      'a',
      { href: `#/queue${queryString({ asset: id })}` },
      badge(`${asset.pending} to review`, 'warn'),
    );
    refill(
      state,
      badge(`Version ${asset.version}`),
      badge(count(asset.tools, 'tool')),
      asset.pending > 0 && queueLink,
    );
    if (asset.version !== shownVersion) await draw();
    shownVersion = asset.version;
  }

  const node = el(
    'div.stack',
    el(
      'div.row',
      [el('h1', id), state, picker],
      el('button.push', { onclick: () => picker.click() }, 'Import lock file…'),
      el('button', { onclick: () => exportLock(id) }, 'Export lock file'),
    ),
    tabs('Asset', [
      ['Approved', `#/${assetPath(id)}`, !isHistory],
      ['History', `#/${assetPath(id, '/history')}`, isHistory],
      ['Evidence', `#/evidence${queryString({ asset: id })}`, false],
    ]),
    body,
  );
  return { title: id, node, load };
}
