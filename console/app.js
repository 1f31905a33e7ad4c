import { forgetSession, get, hasSession, signIn, signOut } from './api.js';
import { assetPage } from './asset-page.js';
import { assetsPage } from './assets-page.js';
import { el, fill, icon, refill } from './dom.js';
import { evidencePage } from './evidence-page.js';
import { queuePage } from './queue-page.js';
import { brand, signInForm } from './sign-in.js';
import { badge, refreshTimes, tabs, toast } from './widgets.js';

const POLL_MS = 1000;
const THEME = 'driftgate.theme';

const root = document.getElementById('app');
const top = el('header.top');
const offline = el('p.notice.bad.offline', { role: 'alert', hidden: true });
const main = el('main', { tabindex: -1 });

/** A page is `{ title, node, load?(overview), tick?(), onKey?(event) }`. `load` runs whenever the overview has changed. */
let page;
let loadedWith;

function route() {
  const [path, query] = (location.hash.slice(2) || 'queue').split('?');
  return { path: path.split('/').map(decodeURIComponent), query: new URLSearchParams(query) };
}

function pageFor([section, id]) {
  if (section === 'assets') return id ? assetPage : assetsPage;
  return section === 'evidence' ? evidencePage : queuePage;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
  localStorage.setItem(THEME, dataset.theme);
}

function drawTop({ reviewer, assets }) {
  const [section] = route().path;
  const pending = assets.reduce((total, asset) => total + asset.pending, 0);
  const link = (label, name) => [label, `#/${name}`, section === name];
  document.title = `${pending > 0 ? `(${pending}) ` : ''}${page.title} · driftgate`;
  refill(
    top,
    brand(),
    tabs('Main', [
      link(['Review', pending > 0 && badge(pending, 'accent')], 'queue'),
      link('Assets', 'assets'),
      link('Evidence', 'evidence'),
    ]),
    el(
      'div.row.push',
      el(
        'button.quiet',
        { 'aria-label': 'Switch between light and dark', 'data-key': 'theme', onclick: switchTheme },
        icon('theme'),
      ),
      el('span', reviewer),
      el('button.quiet', { 'data-key': 'out', onclick: () => signOut().then(showSignIn) }, 'Sign out'),
    ),
  );
}

function closeDialogs() {
  for (const open of document.querySelectorAll('dialog')) open.close();
}

function showSignIn() {
  page = undefined;
  closeDialogs();
  document.title = 'Sign in · driftgate';
  fill(root, el('main', signInForm(sync)));
  root.querySelector('input').focus();
}

function openPage(overview) {
  const place = route();
  page = pageFor(place.path)({ ...place, overview, sync, go: (hash) => (location.hash = hash) });
  loadedWith = undefined;
  closeDialogs();
  fill(main, page.node);
  if (!root.contains(main)) fill(root, top, offline, main);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Brings the page up to date with the registry. */
async function sync() {
  try {
    const overview = await get('overview');
    if (!page) openPage(overview);
    const stamp = JSON.stringify(overview);
    if (stamp !== loadedWith) {
      loadedWith = stamp;
      drawTop(overview);
      await page.load?.(overview);
    }
    await page?.tick?.();
    offline.hidden = true;
  } catch (error) {
    loadedWith = undefined;
    if (error.status === 401) {
      forgetSession();
      return showSignIn();
    }
    if (!root.contains(offline)) root.prepend(offline);
    offline.textContent = `${error.message}. What is shown may be out of date.`;
    offline.hidden = false;
  }
}

async function poll() {
  if (hasSession() && !document.hidden) await sync();
  else if (page && !hasSession()) showSignIn();
  setTimeout(poll, POLL_MS);
}

/** `#token=…` signs in. A fragment never reaches a server or its logs. */
async function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) {
    history.replaceState(null, '', '#/queue');
    // Someone else's link must not replace a reviewer's own session.
    const isSignedIn = hasSession() && (await get('overview').then(Boolean, () => false));
    if (!isSignedIn) await signIn(token).catch((error) => toast(error.message, 'bad'));
  }
  page = undefined;
  if (hasSession()) await sync();
  else showSignIn();
}

addEventListener('hashchange', followLink);
addEventListener('unhandledrejection', ({ reason }) => toast(reason.message, 'bad'));
addEventListener('keydown', (event) => {
  const isTyping =
    event.target.matches('input:not([type=checkbox]), select') || document.querySelector('dialog');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (page?.onKey?.(event)) event.preventDefault();
});
setInterval(refreshTimes, 30_000);
if (localStorage.getItem(THEME)) document.documentElement.dataset.theme = localStorage.getItem(THEME);

await followLink();
setTimeout(poll, POLL_MS);
