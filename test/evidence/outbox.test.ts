import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { faults, startA2d } from '../support/a2d.js';
import { openAssets } from '../support/assets.js';
import { tool } from '../support/mcp-server.js';
import { eventually } from '../support/eventually.js';

const unpinned = (name, description = undefined) => ({
  class: 'unpinned_tool',
  severity: 'warning',
  decision: 'stripped',
  tool_name: name,
  observed: description && tool(name, description),
});

let a2d, assets;
beforeEach(async () => void (a2d = await startA2d()));
afterEach(async () => {
  await assets.close();
  await a2d.stop();
});

const open = async (config = {}, folder = undefined) =>
  (assets = await openAssets({ a2d: { baseUrl: a2d.url }, assets: { a: {}, b: {} }, ...config }, { folder }));
const report = (id, ...findings) => assets.asset(id).evidence.report(findings);
const received = (id) => a2d.asset(id).evidence.map((event) => event.tool_name);
const attempted = (id) => eventually(() => expect(a2d.calls(id, 'evidence')).not.toEqual([]));
const metricBecomes = (series, value) =>
  eventually(async () => expect(await assets.metric(series)).toBe(value));

function spoolFiles() {
  const state = join(assets.folder, '.driftgate');
  return readdirSync(state, { recursive: true })
    .filter((path) => path.includes('spool/'))
    .map((path) => join(state, path));
}

test("posts each event with its time and descriptor, under the registry's id, and leaves no file", async () => {
  await open({ assets: { a: { a2d: { assetId: 'remote' } } } });
  report('a', unpinned('t', 'new text'));
  await metricBecomes('evidence_sent_total', 1);
  const [{ id }] = assets.evidence();
  expect(a2d.asset('remote').evidence).toMatchObject([
    { id, asset_id: 'remote', source: 'hybrid', time: expect.any(String), observed: tool('t', 'new text') },
  ]);
  await eventually(() => expect(spoolFiles()).toEqual([]));
});

test('posts nothing without reportToA2d', async () => {
  await open({ assets: { a: { evidence: { reportToA2d: false } }, b: {} } });
  report('a', unpinned('t'));
  report('b', unpinned('t'));
  await metricBecomes('evidence_sent_total', 1);
  expect(a2d.calls('a', 'evidence')).toEqual([]);
});

test.each([
  ['503', faults.status(503)],
  ['401', faults.status(401)],
  ['a cut connection', faults.cut],
])("after %s tries again, in order, and holds up no other asset's events", async (_name, fault) => {
  await open();
  a2d.asset('a').faults.evidence = fault;
  report('a', unpinned('1'), unpinned('2'));
  report('b', unpinned('3'));
  await attempted('a');
  await metricBecomes('evidence_backlog', 2);
  expect(received('b')).toEqual(['3']);
  delete a2d.asset('a').faults.evidence;
  await eventually(() => expect(received('a')).toEqual(['1', '2']));
});

test.each([400, 409])('an event that is refused with %i is counted, and blocks no other', async (code) => {
  await open();
  a2d.asset('a').faults.evidence = (call) => {
    delete call.asset.faults.evidence;
    faults.status(code)(call);
  };
  report('a', unpinned('1'), unpinned('2'));
  await eventually(() => expect(received('a')).toEqual(['2']));
  expect(await assets.metric('evidence_dropped_total{reason="rejected"}')).toBe(1);
});

test('a stop midway sends the rest, and open counts, after the next start, and nothing twice', async () => {
  await open();
  a2d.asset('a').faults.evidence = (call) =>
    call.asset.evidence.length < 1 ? call.answer() : faults.status(503)(call);
  report('a', unpinned('1'), unpinned('2'), unpinned('2'), unpinned('2'));
  await metricBecomes('evidence_sent_total', 1);
  await assets.close();
  delete a2d.asset('a').faults.evidence;
  await open({}, assets.folder);
  await metricBecomes('evidence_backlog', 0);
  expect(a2d.asset('a').evidence.map((event) => `${event.tool_name}x${event.count}`)).toEqual([
    '1x1',
    '2x1',
    '2x2',
  ]);
});

test('a full spool drops the newest events of the noisiest asset, and counts each', async () => {
  await open({ limits: { maxSpoolBytes: 300_000 } });
  for (const id of ['a', 'b']) a2d.asset(id).faults.evidence = faults.status(503);
  report('a', ...Array.from({ length: 100 }, (_, n) => unpinned(String(n), 'x'.repeat(10_000))));
  report('b', unpinned('quiet'));
  const dropped = () => assets.metric('evidence_dropped_total{reason="spool_full"}');
  await eventually(async () => expect(await assets.metric('evidence_backlog')).toBeLessThan(31));
  for (const id of ['a', 'b']) delete a2d.asset(id).faults.evidence;
  await metricBecomes('evidence_backlog', 0);
  expect(received('b')).toEqual(['quiet']);
  expect(received('a')[0]).toBe('0');
  expect(received('a').length + (await dropped())).toBe(100);
});

test('a damaged spool file is counted and kept, and later events still go', async () => {
  await open();
  a2d.asset('a').faults.evidence = faults.status(503);
  report('a', unpinned('1'));
  await attempted('a');
  await assets.close();
  const [file] = spoolFiles();
  writeFileSync(file, '{"version":2}');
  delete a2d.asset('a').faults.evidence;
  await open({}, assets.folder);
  report('a', unpinned('2'));
  await eventually(() => expect(received('a')).toEqual(['2']));
  expect(await assets.metric('evidence_dropped_total{reason="spool_unreadable"}')).toBe(1);
  expect(spoolFiles()).toContain(file);
});

test('events are still sent when the disk refuses them', async () => {
  await open();
  rmSync(join(assets.folder, '.driftgate'), { recursive: true });
  writeFileSync(join(assets.folder, '.driftgate'), '');
  report('a', unpinned('1'));
  await eventually(() => expect(received('a')).toEqual(['1']));
});
