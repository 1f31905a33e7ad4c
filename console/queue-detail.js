import { assetPath } from './api.js';
import { changeText, diffView, riskBadge, sides } from './diff.js';
import { el, icon, serverText } from './dom.js';
import { ago, nameOf, shortDigest } from './widgets.js';

const TITLES = ['Approved', 'Observed'];

function notices({ superseded, rejection, status }) {
  return [
    rejection &&
      el(
        'p.notice.bad.verbatim',
        `Rejected by ${rejection.actor} `,
        ago(rejection.at),
        rejection.note ? [': ', serverText(rejection.note)] : '.',
      ),
    superseded && el('p.notice.warn', 'The server has since sent another variant of this.'),
    status === 'equivalent' &&
      el(
        'p.muted',
        'The contract is unchanged. In enforce mode, agents get the approved descriptor in its place.',
      ),
  ];
}

function buttons(item, { approve, reject, reopen }) {
  // The second click of a double click would land on the next entry, unread.
  const once = (act) => (event) => event.detail <= 1 && act();
  if (item.rejection) return el('button.push', { onclick: once(reopen) }, 'Move back to the queue');
  const keepOld = el('input', { type: 'checkbox' });
  return [
    item.approvedVariants > 0 &&
      el('label.row.muted', { title: 'For a rolling deploy' }, keepOld, 'Keep the old variant approved too'),
    el('button.danger.push', { id: 'reject', 'aria-keyshortcuts': 'r', onclick: once(reject) }, 'Reject'),
    el(
      'button.primary',
      { id: 'approve', 'aria-keyshortcuts': 'a', onclick: once(() => approve(keepOld.checked)) },
      icon('check'),
      'Approve',
    ),
  ];
}

/** One queue entry, with its diff and what can be done about it. */
export function queueDetail(item, actions, alert) {
  const whole = (text) => text !== undefined && el('pre', serverText(text));
  return [
    el(
      'header',
      el('div.row', el('h2', nameOf(item.name)), riskBadge(item), el('span.muted', changeText(item))),
      el(
        'p.muted.small',
        el('a', { href: `#/${assetPath(item.asset)}` }, item.asset),
        [' · first seen ', ago(item.firstSeen), ' · last seen ', ago(item.lastSeen)],
        [' · digest ', shortDigest(item.digest)],
      ),
    ),
    el(
      'div.scroll.stack',
      { tabindex: 0, role: 'group', 'aria-label': 'Changes' },
      alert && el('p.notice.bad', { role: 'alert' }, alert),
      notices(item),
      diffView(item, TITLES),
      el(
        'details.change',
        el('summary', item.subject === 'instructions' ? 'Whole text' : 'Whole descriptor'),
        sides(TITLES, whole(item.whole.before), whole(item.whole.after)),
      ),
    ),
    el('footer.row', buttons(item, actions)),
  ];
}
