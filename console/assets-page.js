import { assetPath, post, queryString } from './api.js';
import { el, refill } from './dom.js';
import { confirmImport } from './lock-file.js';
import { ago, badge, dialog, empty, field, table } from './widgets.js';

const HEADINGS = ['Asset', 'State', 'Approved tools', 'Version', 'Last change'];

function stateOf({ id, tools, pending, rejected }) {
  const link = (state, label) =>
    el('a', { href: `#/queue${queryString({ asset: id, state })}`, 'data-key': `${id} ${state}` }, label);
  const links = [
    pending > 0 && link('', badge(`${pending} to review`, 'warn')),
    rejected > 0 && link('rejected', badge(`${rejected} rejected`, 'bad')),
  ];
  if (pending + rejected > 0) return el('span.row', links);
  return tools > 0 ? badge('Nothing to review', 'good') : badge('No tool approved');
}

function row(asset) {
  return el(
    'tr',
    el('td', el('a.name', { href: `#/${assetPath(asset.id)}`, 'data-key': asset.id }, asset.id)),
    el('td', stateOf(asset)),
    el('td', asset.tools),
    el('td', asset.version),
    el('td.muted', ago(asset.at), ` by ${asset.actor}`),
  );
}

function addAsset(go) {
  dialog({
    title: 'Add an asset',
    body: [
      field("Asset id, as in the gateway's a2d.assetId", el('input', { name: 'id', required: true })),
      field('Lock file (optional)', el('input', { type: 'file', name: 'lock', accept: '.json' })),
      el('p.muted', 'Without a lock file nothing is approved, and what a gateway sees comes up for review.'),
    ],
    action: 'Add',
    async submit({ id, lock }) {
      const show = () => go(`#/${assetPath(id)}`);
      if (lock.name) return confirmImport(id, lock, show);
      await post('assets', { id });
      show();
    },
  });
}

export function assetsPage({ go }) {
  const body = el('div.stack');
  const add = el('button.primary.push', { onclick: () => addAsset(go) }, 'Add an asset');

  function load({ assets }) {
    const figure = (label, value) => el('div.card', el('dt', label), el('dd', value.toLocaleString('en')));
    const sum = (key) => assets.reduce((total, asset) => total + asset[key], 0);
    refill(
      body,
      el(
        'dl.figures',
        [figure('Assets', assets.length), figure('Approved tools', sum('tools'))],
        [figure('Waiting for review', sum('pending')), figure('Rejected', sum('rejected'))],
      ),
      assets.length > 0
        ? table(HEADINGS, assets.toSorted((a, b) => b.pending - a.pending).map(row))
        : el(
            'div.card',
            empty('gate', 'No assets yet', 'An asset is one MCP server and what is approved for it.'),
          ),
    );
  }

  return { title: 'Assets', node: el('div.stack', el('div.row', el('h1', 'Assets'), add), body), load };
}
