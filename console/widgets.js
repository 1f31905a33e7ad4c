import { el, fill, icon, serverText } from './dom.js';

const TOAST_MS = 5000;
const relative = new Intl.RelativeTimeFormat('en', { style: 'short' });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
let toastTimer;

export const badge = (text, tone = '') => el(`span.badge.${tone}`, text);
export const nameOf = (name) => el('span.name', serverText(name));
export const shortDigest = (digest) => el('code.muted', { title: digest }, digest.slice(0, 12));
export const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
export const field = (label, control) => el('label.field', label, control);
export const noteField = () => field('Note (optional)', el('input', { name: 'note', maxlength: 500 }));
export const exactTime = (time) => absolute.format(time);

function sinceText(time) {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return relative.format(-minutes, 'minute');
  if (minutes < 48 * 60) return relative.format(-Math.floor(minutes / 60), 'hour');
  return relative.format(-Math.floor(minutes / 1440), 'day');
}

export function ago(time) {
  return el('time', { datetime: new Date(time).toISOString(), title: exactTime(time) }, sinceText(time));
}

export function refreshTimes() {
  for (const node of document.querySelectorAll('time[datetime]')) {
    node.textContent = sinceText(Date.parse(node.dateTime));
  }
}

export function empty(iconName, title, ...text) {
  return el('div.empty', icon(iconName), el('h2', title), el('p', text));
}

export function table(headings, ...rows) {
  const head = el(
    'tr',
    headings.map((heading) => el('th', { scope: 'col' }, heading)),
  );
  return el('div.card', el('table', el('thead', head), el('tbody', rows)));
}

/** `links` are `[label, href, isCurrent]`. */
export function tabs(label, links) {
  return el(
    'nav.tabs',
    { 'aria-label': label },
    links.map(([text, href, isCurrent]) =>
      el('a', { href, 'aria-current': isCurrent && 'page', 'data-key': href }, text),
    ),
  );
}

/** `options` are `[value, text]`. */
export function select(label, options, value, onChange) {
  return el(
    'select',
    { 'aria-label': label, onchange: (event) => onChange(event.target.value) },
    options.map(([option, text]) => el('option', { value: option, selected: option === value }, text)),
  );
}

export function toast(text, tone = 'good') {
  const place = document.getElementById('toast');
  fill(place, el(`p.notice.${tone}`, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), TOAST_MS);
}

/**
 * A modal form. `submit` gets its fields; what it throws is shown in the form, which stays open.
 * Without `action` the dialog only shows its body.
 */
export function dialog({ title, body, action, tone = 'primary', wide = false, submit }) {
  const failure = el('p.notice.bad', { role: 'alert', hidden: true });
  const confirm = action && el(`button.${tone}`, action);
  const form = el(
    'form.stack',
    el('h2', { id: 'dialog-title' }, title),
    body,
    failure,
    el(
      'div.row',
      el('button.push', { type: 'button', onclick: () => node.close() }, action ? 'Cancel' : 'Close'),
      confirm,
    ),
  );
  const attributes = { 'aria-labelledby': 'dialog-title', onclose: () => node.remove() };
  const node = el(wide ? 'dialog.wide' : 'dialog', attributes, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      node.close();
    } catch (error) {
      failure.textContent = error.message;
      failure.hidden = false;
    }
    confirm.disabled = false;
  };
  document.body.appendChild(node).showModal();
}

/** Wraps a loader so that, of overlapping calls, only the last one's result is shown. Each ends once it is. */
export function latestOnly(load, show) {
  let latest;
  return (...args) => {
    const mine = load(...args).then((result) => (mine === latest ? show(result) : latest));
    return (latest = mine);
  };
}
