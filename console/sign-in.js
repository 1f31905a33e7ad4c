import { signIn } from './api.js';
import { el, icon } from './dom.js';
import { field } from './widgets.js';

export const brand = () => el('span.brand', icon('gate'), 'driftgate');

export function signInForm(done) {
  const token = el('input', { type: 'password', required: true, autocomplete: 'current-password' });
  const failure = el('p.notice.bad', { role: 'alert', hidden: true });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(token.value);
    } catch (error) {
      failure.textContent = error.message;
      failure.hidden = false;
      return;
    }
    await done();
  }
  return el(
    'form.card.stack.sign-in',
    { onsubmit },
    [brand(), el('h1', 'Sign in to review'), field('Token', token), failure, el('button.primary', 'Sign in')],
    el(
      'p.muted.small',
      ['The first token is in ', el('code', 'admin.token'), " in the registry's state folder. "],
      [el('code', 'driftgate registry token add NAME'), ' makes one for each reviewer.'],
    ),
  );
}
