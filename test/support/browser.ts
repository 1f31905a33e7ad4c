import { chromium } from 'playwright-core';
import { findProgram } from './requirements.js';

export function launchChromium() {
  return chromium.launch({
    executablePath: findProgram('chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}

/** A console page in a profile of its own. `problems` gathers script errors, policy violations and outside requests. */
export async function openConsole(browser, url, token, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 }, ...options });
  page.setDefaultTimeout(15_000);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load'))
      problems.push(message.text());
  });
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`requested ${request.url()}`);
  });
  await page.goto(token ? `${url}/#token=${token}` : url);
  if (token) await page.getByRole('heading', { name: 'Review', exact: true }).waitFor();
  return { page, problems };
}
