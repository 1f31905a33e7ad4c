import { assetPath, post } from './api.js';
import { changeText } from './diff.js';
import { el } from './dom.js';
import { count, dialog, noteField, toast } from './widgets.js';

/** Sends a decision on queue entries, as they were shown. Each asset's share is one transaction. */
export async function decide(verb, items, fields = {}) {
  for (const [asset, share] of Map.groupBy(items, (item) => item.asset)) {
    const shown = share.map(({ subject, digest, basis }) => ({ subject, digest, basis }));
    await post(assetPath(asset, `/${verb}`), { items: shown, ...fields });
  }
}

export function confirmRejection(items, done) {
  dialog({
    title: `Reject ${items.length === 1 ? 'this change' : count(items.length, 'change')}?`,
    body: [
      el(
        'p.muted',
        'What is rejected stays unapproved and leaves the queue. Any other variant comes up for review.',
      ),
      noteField(),
    ],
    action: 'Reject',
    tone: 'danger',
    async submit({ note }) {
      await decide('reject', items, { note });
      toast(`Rejected ${count(items.length, 'change')}.`);
      done();
    },
  });
}

export function confirmApproval(items, done, refused) {
  const hinted = items.filter(({ hintCount }) => hintCount > 0).length;
  const kinds = [...Map.groupBy(items, changeText)].sort((a, b) => b[1].length - a[1].length);
  dialog({
    title: `Approve ${count(items.length, 'change')}?`,
    body: [
      el(
        'dl.facts',
        kinds.map(([text, group]) => [el('dt', group.length), el('dd', text)]),
      ),
      hinted > 0 &&
        el('p.notice.warn', `Hints ask for a close reading of ${count(hinted, 'change')} among these.`),
      el(
        'label.row',
        el('input', { type: 'checkbox', name: 'keepOld' }),
        'Keep the old variants approved too',
      ),
      noteField(),
    ],
    action: `Approve ${items.length}`,
    async submit({ note, keepOld }) {
      try {
        await decide('approve', items, { note, keepOld: Boolean(keepOld) });
      } catch (error) {
        if (!error.reply?.stale) throw error;
        return refused(error.reply);
      }
      toast(`Approved ${count(items.length, 'change')}.`);
      done();
    },
  });
}
