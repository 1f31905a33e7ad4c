import { PinSet } from '../../src/drift/pin-set.js';
import { FOLD_WINDOW_MS } from '../../src/evidence/folder.js';
import { MAX_NEW_EVENTS_PER_WINDOW } from '../../src/evidence/recorder.js';
import { createLog } from '../../src/cli/service/log.js';
import { openAssets } from '../support/assets.js';
import { tool } from '../support/mcp-server.js';

const drift = (name, digest = 'd1') => ({
  class: 'descriptor_drift',
  severity: 'critical',
  decision: 'stripped',
  tool_name: name,
  observed_digest: digest,
});
const STRIPPED = 'decisions_total{asset="a",class="descriptor_drift",decision="stripped"}';

let now, assets, evidence;
beforeEach(async () => {
  now = 1e12;
  assets = await openAssets(
    { assets: { a: {}, quiet: { evidence: { logLocally: false } } } },
    { clock: () => now },
  );
  evidence = assets.asset('a').evidence;
});
afterEach(() => assets.close());

const occurrences = (name) =>
  assets.evidence().reduce((sum, e) => sum + (e.tool_name === name ? e.count : 0), 0);

function endWindow() {
  now += FOLD_WINDOW_MS;
  assets.services.folder.sweep();
}

test('logs the first occurrence at once, with null for what A²D expects and without the descriptor', () => {
  evidence.report([{ ...drift('t'), observed: tool('t', 'unapproved text') }], 'alice');
  expect(assets.evidence()).toEqual([
    {
      level: 'error',
      time: expect.any(String),
      msg: 'evidence',
      id: expect.any(String),
      count: 1,
      ...drift('t'),
      source: 'cache',
      asset_id: 'a',
      asset_version: null,
      policy_instance_id: expect.any(String),
      local_verdict: null,
      pdp_verdict: null,
      note: null,
      caller: 'alice',
    },
  ]);
});

test('after a rollback to the same pins, drift is reported anew', () => {
  for (const version of ['1', '3']) {
    assets.asset('a').pins = new PinSet({ tools: [tool('t')] }, version);
    evidence.report([drift('t')]);
  }
  expect(assets.evidence().map((event) => event.asset_version)).toEqual(['1', '3']);
});

test('folds repeats into one count, whether or not they come as the same array', async () => {
  const findings = [drift('t'), drift('u')];
  for (let n = 0; n < 5; n++) evidence.report(findings);
  assets.services.folder.sweep();
  evidence.report(findings);
  evidence.report([drift('t')]);
  expect(assets.evidence()).toHaveLength(2);
  endWindow();
  evidence.report(findings);

  const events = assets.evidence();
  expect(events.map((event) => `${event.tool_name}${event.count}`)).toEqual([
    't1',
    'u1',
    't6',
    'u5',
    't1',
    'u1',
  ]);
  expect(events[2].repeat_of).toBe(events[0].id);
  expect(await assets.metric(STRIPPED)).toBe(15);
});

test('never folds away another descriptor, decision or caller', () => {
  evidence.report([drift('t'), drift('t', 'd2'), { ...drift('t'), decision: 'restored' }]);
  evidence.report([drift('t')], 'bob');
  expect(assets.evidence()).toHaveLength(4);
});

test('a repeated list costs no look at its findings', () => {
  let looks = 0;
  const findings = new Proxy(
    Array.from({ length: 400 }, (_, n) => drift(`t${n}`)),
    { get: (list, key) => (key !== 'length' && looks++, list[key]) },
  );
  evidence.report(findings);
  looks = 0;
  for (let n = 0; n < 100; n++) evidence.report(findings);
  expect(looks).toBe(0);
  endWindow();
  expect(assets.evidence().filter(({ count }) => count === 100)).toHaveLength(400);
});

test('a flood of invented names is cut off and counted, and hides no drift', async () => {
  const findings = [drift('t')];
  evidence.report(findings);
  evidence.report(findings);
  for (let n = 0; n < MAX_NEW_EVENTS_PER_WINDOW + 7; n++) {
    evidence.report([
      { class: 'unpinned_tool', severity: 'warning', decision: 'blocked', tool_name: `x${n}` },
    ]);
  }
  evidence.report(findings);
  evidence.report([drift('late')]);
  endWindow();

  expect([occurrences('t'), occurrences('late')]).toEqual([3, 1]);
  expect(await assets.metric('evidence_dropped_total{reason="rate_limit"}')).toBe(7);
});

test('a list past the rate limit is counted without a look, and reported once the limit is renewed', async () => {
  evidence.report(Array.from({ length: MAX_NEW_EVENTS_PER_WINDOW - 1 }, (_, n) => drift(`x${n}`)));
  let looks = 0;
  const findings = new Proxy([drift('within'), drift('past'), drift('far past')], {
    get: (list, key) => (key !== 'length' && looks++, list[key]),
  });
  evidence.report(findings);
  looks = 0;
  for (let n = 0; n < 9; n++) evidence.report(findings);
  expect(looks).toBe(0);
  expect(await assets.metric('evidence_dropped_total{reason="rate_limit"}')).toBe(20);

  endWindow();
  expect([occurrences('within'), occurrences('past')]).toEqual([10, 0]);
  evidence.report(findings);
  endWindow();
  expect([occurrences('within'), occurrences('past')]).toEqual([11, 1]);
  expect(await assets.metric('evidence_dropped_total{reason="rate_limit"}')).toBe(20);
});

test('without logLocally there are metrics and no line', async () => {
  assets.asset('quiet').evidence.report([drift('t')]);
  expect(assets.evidence()).toEqual([]);
  expect(await assets.metric(STRIPPED.replace('"a"', '"quiet"'))).toBe(1);
});

test('a log line holds no character that a terminal obeys, and keeps the value', () => {
  const lines = [];
  const name = 'a\u202Eb\u009B\u001B[2J\n';
  createLog({ write: (line) => lines.push(line) }).info({ name });
  expect(lines[0]).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(lines[0]).name).toBe(name);
});
