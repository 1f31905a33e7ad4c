import { assetPath, get, post } from './api.js';
import { changeList } from './diff.js';
import { el, serverText } from './dom.js';
import { ago, badge, dialog, nameOf, noteField, toast } from './widgets.js';

const VERBS = {
  create: 'created the asset',
  import: 'imported a lock file',
  approve: 'approved',
  withdraw: 'withdrew',
  rollback: 'rolled back',
};

async function showChanges(id, version) {
  const { changes } = await get(assetPath(id, '/changes'), { from: version - 1, to: version });
  dialog({
    title: `Version ${version} of ${id}`,
    wide: true,
    body: changeList(changes, ['Before', 'After']),
  });
}

async function confirmRollback(id, to, expected, done) {
  const { changes } = await get(assetPath(id, '/changes'), { from: expected, to });
  dialog({
    title: `Roll ${id} back to version ${to}?`,
    wide: true,
    body: [
      el('p.muted', `A new version will approve exactly what version ${to} did.`),
      changeList(changes, ['Approved now', `Version ${to}`]),
      noteField(),
    ],
    action: 'Roll back',
    async submit({ note }) {
      await post(assetPath(id, '/rollback'), { to, expected, note });
      toast(`Rolled back to version ${to}.`);
      await done();
    },
  });
}

/** An asset's versions, newest first. */
export async function historyView(id, done) {
  const list = el('ol.card.history');
  const older = el('button', { onclick: () => addPage() }, 'Show older versions');
  let current, oldest;

  function entry({ version, actor, action, at, note, changed }) {
    const button = (label, onclick) =>
      el(
        'button.small',
        { onclick, 'data-key': `${label} ${version}`, 'aria-label': `${label}: version ${version}` },
        label,
      );
    const unnamed = changed.count - changed.names.length;
    return el(
      'li',
      el(
        'div.row',
        badge(`Version ${version}`, version === current ? 'accent' : ''),
        el('span', el('strong', actor), ` ${VERBS[action]} `, el('span.muted', ago(at))),
        el(
          'span.row.push',
          button('Changes', () => showChanges(id, version)),
          version < current && button('Roll back to this', () => confirmRollback(id, version, current, done)),
        ),
      ),
      changed.count > 0 && el('p.row.small', changed.names.map(nameOf), unnamed > 0 && `and ${unnamed} more`),
      note && el('p.muted.verbatim', serverText(note)),
    );
  }

  async function addPage() {
    older.disabled = true;
    const { versions } = await get(assetPath(id, '/history'), { before: oldest }).finally(() => {
      older.disabled = false;
    });
    current ??= versions[0]?.version;
    oldest = versions.at(-1)?.version;
    list.append(...versions.map(entry));
    older.hidden = !(oldest > 1);
  }

  await addPage();
  return [list, older];
}
