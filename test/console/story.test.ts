import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { launchChromium, openConsole } from '../support/browser.js';
import { listedBy, startDemo } from '../support/demo.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { describeNeeding } from '../support/requirements.js';

describeNeeding('chromium')('in Chromium', () => {
  describeWithEnvoy('a newcomer to the demo', () => {
    let browser, demo;
    beforeAll(() =>
      Promise.all([launchChromium().then((it) => (browser = it)), startDemo().then((it) => (demo = it))]),
    );
    afterAll(() => Promise.all([browser?.close(), demo?.stop()]));

    test('edits a tool, sees it vanish, approves it and sees it return', async () => {
      const curl = async () => (await promisify(exec)(demo.curlLine)).stdout;
      expect(await curl()).toContain('lookup_account');
      const { page, problems } = await openConsole(browser, demo.registryUrl, demo.token);
      const detail = page.getByRole('region', { name: 'Selected change' });
      await detail.getByText('Read this one closely').waitFor();
      expect(page.url()).not.toContain(demo.token);

      const editor = await browser.newPage();
      await editor.goto(demo.editUrl);
      const form = editor.getByRole('form', { name: 'lookup_account' });
      await form.getByRole('textbox').fill('Look up an account by its number.');
      await form.getByRole('button', { name: 'Save' }).click();
      await form.getByText('edited').waitFor();
      expect(await curl()).not.toContain('lookup_account');
      await eventually(() => expect(demo.output()).toContain('descriptor_drift in lookup_account'));

      await page.getByRole('button', { name: /^lookup_account/ }).click();
      await detail.locator('ins', { hasText: 'number' }).waitFor();
      await detail.getByRole('button', { name: 'Approve' }).click();
      await eventually(async () => expect(await listedBy(demo)).toContain('lookup_account'));
      expect(await listedBy(demo)).not.toContain('get_account_balance');

      await page.goto(`${demo.registryUrl}/#/assets/bank/history`);
      await page.getByRole('button', { name: 'Roll back to this: version 2' }).click();
      await page.getByRole('button', { name: 'Roll back', exact: true }).click();
      await eventually(async () => expect(await listedBy(demo)).not.toContain('lookup_account'));
      expect(problems).toEqual([]);

      expect(await demo.stop()).toBe(0);
      await expect(listedBy(demo)).rejects.toThrow('fetch failed');
    });
  });
});
