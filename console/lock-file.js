import { assetPath, post, queryString, request } from './api.js';
import { changeList } from './diff.js';
import { el } from './dom.js';
import { count, dialog, noteField, toast } from './widgets.js';

export async function exportLock(id) {
  const href = URL.createObjectURL(await (await request('GET', assetPath(id, '/lock'))).blob());
  el('a', { href, download: 'driftgate.lock.json' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Shows what a lock file would change, and imports the very bytes that were shown. */
export async function confirmImport(id, file, done) {
  const bytes = new Blob([await file.arrayBuffer()]);
  const { version, changes } = await post(assetPath(id, '/preview'), bytes);
  dialog({
    title: `Import ${file.name} into ${id}?`,
    wide: true,
    body: [
      el('p.muted', `Exactly what the file holds will be approved: ${count(changes.length, 'change')}.`),
      changeList(changes, ['Approved now', 'In the file']),
      noteField(),
    ],
    action: 'Import',
    async submit({ note }) {
      await request('PUT', assetPath(id, `/lock${queryString({ expected: version, note })}`), bytes);
      toast(`Imported ${file.name}.`);
      await done();
    },
  });
}
