import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { launchChromium, openConsole } from '../../test/support/browser.js';
import { listedBy, startDemo } from '../../test/support/demo.js';
import { eventually } from '../../test/support/eventually.js';
import { startCommand } from '../../test/support/gateway.js';
import { scratchFolder } from '../../test/support/paths.js';
import { registryClient } from '../../test/support/registry.js';
import { toolsOf } from '../filter/lists.js';
import { figure } from '../table.js';

const CHANGED_TOOLS = 400;
const EVENTS = 100_000;
const EVENTS_PER_POST = 1000;
const RETURN_TARGET_MS = 2000;

/** Each time runs from an action in Chromium until its result is on the page. */
export async function run({ quick }) {
  const rounds = quick ? 1 : 5;
  const browser = await launchChromium();
  const times = new Map();
  async function time(work, action) {
    const started = performance.now();
    await action();
    times.set(work, [...(times.get(work) ?? []), performance.now() - started]);
  }
  try {
    await oneLargeUpgrade(browser, rounds, time);
    await manyAssets(browser, rounds, time, quick ? 100 : 1000);
    const back = "the demo's tool is back after the click";
    await demoApprovals(browser, quick ? 2 : 10, (action) => time(back, action));
    const worst = Math.max(...times.get(back));
    const verdict = worst <= RETURN_TARGET_MS ? 'met' : 'MISSED';
    times.set(`the worst of those (target ${RETURN_TARGET_MS} ms: ${verdict})`, [worst]);
  } finally {
    await browser.close();
  }
  return [...times].map(([work, ms]) => ({ work, contender: 'driftgate', samples: { ms } }));
}

/** `assets` are `[id, tools, how many of them the server has changed]`. */
async function withConsole(browser, assets, work) {
  const cwd = scratchFolder();
  const running = await startCommand(['registry', '--listen', '127.0.0.1:0'], { cwd });
  try {
    const secret = (file) => readFileSync(join(cwd, '.driftgate', file), 'utf8').trim();
    const secrets = { token: secret('admin.token'), key: secret('gateway.key') };
    const registry = registryClient(`http://${running.listen.registry}`, secrets);
    const { page, problems } = await openConsole(browser, registry.url, registry.token);
    await page.goto('about:blank');
    for (const [id, tools, changed] of assets) {
      const lock = serialiseLock({ tools });
      await registry.call(registry.token, 'PUT', `/api/v1/assets/${id}/lock?expected=0`, lock);
      const edited = (tool) => ({ ...tool, description: `${tool.description} Results come in pages.` });
      await registry.a2d(id, 'validate', { tools: tools.slice(0, changed).map(edited) });
    }
    await work(page, registry);
    const errors = problems.filter((problem) => !problem.includes('about:blank'));
    if (errors.length > 0) throw new Error(errors.join('\n'));
  } finally {
    await running.kill();
  }
}

/** Playwright's own waits back off to half a second, which would be most of what is measured. */
function shown(page, selector, text) {
  return page.waitForFunction(
    ([selector, text]) => globalThis.document.querySelector(selector)?.textContent.includes(text),
    [selector, text],
  );
}

async function load(page, url, selector, text) {
  await page.goto(url);
  await shown(page, selector, text);
}

async function reviewOne(page, url, pending, time) {
  await page.goto('about:blank');
  await time('open the queue', async () => {
    await load(page, `${url}/#/queue`, '.queue header', `${figure(pending)} changes`);
    await shown(page, '.detail ins', 'pages');
  });
  const nameAt = (index) => page.locator('.queue .name').nth(index).textContent();
  const [second, third] = [await nameAt(1), await nameAt(2)];
  await time('show the next diff', async () => {
    await page.keyboard.press('j');
    await shown(page, '.detail h2', second);
  });
  await page.keyboard.press('a');
  await time('approve one', async () => {
    await page.keyboard.press('Enter');
    await shown(page, '.queue header', `${figure(pending - 1)} changes`);
    await shown(page, '.detail h2', third);
  });
}

function oneLargeUpgrade(browser, rounds, timeAs) {
  const tools = toolsOf('largest');
  const time = (work, action) => timeAs(`${CHANGED_TOOLS} changes, 100,000 events: ${work}`, action);
  const eventAt = (index) => ({
    ...{ id: `event-${index}`, class: 'descriptor_drift', severity: 'critical', decision: 'stripped' },
    ...{ tool_name: tools[index % CHANGED_TOOLS].name, caller: `agent-${index}.` },
  });
  return withConsole(browser, [['large', tools, CHANGED_TOOLS]], async (page, { url, a2d }) => {
    for (let from = 0; from < EVENTS; from += EVENTS_PER_POST) {
      const events = Array.from({ length: EVENTS_PER_POST }, (_, index) => eventAt(from + index));
      const { status, text } = await a2d('large', 'evidence', events);
      if (status !== 202) throw new Error(text);
    }
    for (let round = 0; round < rounds; round++) {
      await reviewOne(page, url, CHANGED_TOOLS - round, time);
      await time(`list ${tools.length} approved tools`, () =>
        load(page, `${url}/#/assets/large`, 'tbody', tools.at(-1).name),
      );
      await time('open the evidence', () => load(page, `${url}/#/evidence`, 'tbody', 'descriptor_drift'));
      await time('search for the oldest event', async () => {
        await page.locator('input[type=search]').fill(eventAt(0).caller);
        await shown(page, 'tbody tr:only-child', eventAt(0).tool_name);
      });
    }
    await load(page, `${url}/#/queue`, '.queue header', 'changes');
    await page.getByLabel('Select all').click();
    await page.getByRole('button', { name: 'Approve…' }).click();
    await time('approve all the rest', async () => {
      await page.locator('dialog .primary').click();
      await shown(page, 'main', 'Nothing to review');
    });
  });
}

function manyAssets(browser, rounds, timeAs, count) {
  const tools = toolsOf('middle').slice(0, 50);
  const time = (work, action) => timeAs(`${count} assets with a change each: ${work}`, action);
  const assets = Array.from({ length: count }, (_, index) => [
    `asset${index}`,
    tools.map((tool) => ({ ...tool, name: `${tool.name}_${index}_of_many` })),
    1,
  ]);
  return withConsole(browser, assets, async (page, { url }) => {
    for (let round = 0; round < rounds; round++) await reviewOne(page, url, count - round, time);
  });
}

/** Through a real Envoy. The pauses spread the clicks over the demo's one-second refresh. */
async function demoApprovals(browser, rounds, time) {
  const demo = await startDemo();
  try {
    const { page } = await openConsole(browser, demo.registryUrl, demo.token);
    const editor = await browser.newPage();
    await editor.goto(demo.editUrl);
    const form = editor.getByRole('form', { name: 'lookup_account' });
    const until = (isListed) =>
      eventually(async () => {
        if ((await listedBy(demo)).includes('lookup_account') !== isListed) throw new Error('not yet');
      });
    for (let round = 0; round < rounds; round++) {
      await form.getByRole('textbox').fill(`Look up an account, take${round}.`);
      await form.getByRole('button', { name: 'Save' }).click();
      await until(false);
      await page.getByRole('button', { name: /^lookup_account/ }).click();
      await shown(page, '.detail .scroll', `take${round}`);
      await page.waitForTimeout((1000 * round) / rounds);
      await time(async () => {
        await page.locator('#approve').click();
        await until(true);
      });
    }
  } finally {
    await demo.stop();
  }
}
