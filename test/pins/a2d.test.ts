import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FAILURES_TO_OPEN } from '../../src/pins/a2d/pdp.js';
import { parseSpec, parseVerdict } from '../../src/pins/a2d/replies.js';
import { fnv1a64, isSampled } from '../../src/pins/a2d/sampler.js';
import { faults, startA2d } from '../support/a2d.js';
import { openAssets } from '../support/assets.js';
import { tool } from '../support/mcp-server.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/paths.js';

const json = (value) => Buffer.from(JSON.stringify(value));

describe('replies', () => {
  test('a spec is read from under payload or from the top, with variants, prompts and instructions', () => {
    const payload = { tools: [tool('a'), tool('a', 'v2')], prompts: [{ name: 'p' }], instructions: ['hi'] };
    const pins = parseSpec(json({ assetVersion: '1.4.2', payload }));
    expect([pins.version, pins.tools.variants('a').length, pins.prompts.size]).toEqual(['1.4.2', 2, 1]);
    expect(pins.allowsInstructions('other')).toBe(false);
    const bare = parseSpec(json({ tools: [] }));
    expect([bare.version, bare.prompts, bare.allowsInstructions('any')]).toEqual([
      'unknown',
      undefined,
      true,
    ]);
  });

  test.each([
    '',
    '<html>',
    '[]',
    '{}',
    '{"payload":{}}',
    '{"tools":null}',
    '{"tools":[{}]}',
    '{"tools":[],"tools":[]}',
    '{"tools":[],"prompts":1}',
  ])('the spec %j is malformed', (text) =>
    expect(() => parseSpec(Buffer.from(text))).toThrow('a malformed spec'),
  );

  test.each([
    [{ kept: ['a', 'b'], blocked: ['b'] }, ['a']],
    [{ payload: { kept: ['a'] } }, ['a']],
    [{ kept: ['a'], payload: { blocked: ['a'] } }, []],
    [{ payload: { kept: ['a'] }, blocked: ['a'] }, []],
    [{ blocked: ['b'] }, []],
    [{}, []],
  ])('the verdict %j keeps %j', (verdict, kept) => expect([...parseVerdict(json(verdict))]).toEqual(kept));

  test.each([[null], [[]], [{ kept: 'a' }], [{ kept: [1] }], [{ kept: ['a'], blocked: 'a' }]])(
    'the verdict %j is malformed',
    (verdict) => expect(() => parseVerdict(json(verdict))).toThrow('a malformed verdict'),
  );
});

describe('sampler', () => {
  test('is FNV-1a 64', () => expect(fnv1a64('a').toString(16)).toBe('af63dc4c8601ec8c'));

  test.each(['POST /', 'POST /mcp'])('picks about its rate of the windows of %s', (route) => {
    const share = (rate) =>
      Array.from({ length: 5000 }, (_, n) => isSampled(route, 5_900_000 + n, rate)).filter(Boolean).length /
      5000;
    expect([share(0), share(1)]).toEqual([0, 1]);
    expect(share(0.1)).toBeCloseTo(0.1, 1);
  });
});

describe('against a registry', () => {
  let a2d, remote, assets;
  beforeEach(async () => {
    a2d = await startA2d({ tools: [tool('a')] });
    remote = a2d.asset('crm');
  });
  afterEach(async () => {
    await assets.close();
    await a2d.stop();
  });

  async function open({ a2d: keys = {}, ...config } = {}, options = {}) {
    assets = await openAssets(
      { a2d: { baseUrl: a2d.url, assetId: 'crm', refreshIntervalSec: 1, ...keys }, ...config },
      options,
    );
    return assets.asset();
  }
  const problemBecomes = (asset, text) => eventually(() => expect(asset.status().problem).toContain(text));

  test('a new version comes in the background; an unchanged one keeps the same pins', async () => {
    remote.faults.spec = ({ request, response, answer }) => {
      response.setHeader('etag', `"${remote.version}"`);
      return request.headers['if-none-match'] === `"${remote.version}"`
        ? response.writeHead(304).end()
        : answer();
    };
    const asset = await open({ a2d: { pinPathPrefix: '/p' } }, { env: { A2D_API_KEY: 'k' } });
    const { pins } = asset;
    await eventually(() => expect(remote.requests.length).toBeGreaterThan(1));
    expect(remote.requests[1]).toMatchObject({
      url: '/p/api/platform/crm/mcp/spec',
      headers: { authorization: 'Bearer k', 'if-none-match': '"1"' },
    });
    expect(asset.pins).toBe(pins);
    Object.assign(remote, { version: '2', tools: [tool('b')] });
    await eventually(() => expect(asset.pins.tools.names()).toEqual(['b']));
    expect(assets.logs.filter(({ level }) => level !== 'info')).toEqual([]);
  });

  test('a reply that differs only in a timestamp keeps the same pins', async () => {
    remote.faults.spec = (call) =>
      faults.body({ tools: remote.tools, servedAt: remote.requests.length })(call);
    const asset = await open();
    const { pins } = asset;
    await eventually(() => expect(remote.requests.length).toBeGreaterThan(2));
    expect(asset.pins).toBe(pins);
    expect(assets.logs.filter(({ msg }) => msg === 'spec loaded')).toHaveLength(1);
  });

  test('a spec that differs only in what is optional is taken up', async () => {
    remote.faults.spec = faults.body({ tools: remote.tools });
    const asset = await open();
    expect(asset.pins.tools.missingFrom(new Set())).toEqual(['a']);
    remote.faults.spec = faults.body({ tools: remote.tools, optional: [{ subject: 'tool', name: 'a' }] });
    await eventually(() => expect(asset.pins.tools.missingFrom(new Set())).toEqual([]));
  });

  test('a malformed spec replaces a good one neither in memory nor on disk, and goes stale', async () => {
    let ahead = 0;
    await open();
    await assets.close();
    remote.faults.spec = faults.body({ payload: { tools: [{ title: 'no name' }] } });
    const asset = await open({}, { folder: assets.folder, clock: () => Date.now() + ahead });
    await problemBecomes(asset, 'tools[0]: must be an object with a name');
    expect(asset.pins.tools.names()).toEqual(['a']);
    ahead = 3000;
    await eventually(() =>
      expect(remote.evidence).toMatchObject([{ class: 'spec_stale', asset_version: '1' }]),
    );
    expect(await assets.metric('spec_stale{asset="crm"}')).toBe(1);
    ahead = 0;
    delete remote.faults.spec;
    await eventually(() => expect(asset.status()).toMatchObject({ stale: false, problem: null }));
  });

  test("the last known good of one registry is not another's, and a damaged one is fetched anew", async () => {
    await open();
    await assets.close();
    const { folder } = assets;
    remote.faults.spec = faults.status(503);
    expect((await open({ a2d: { pinPathPrefix: '/staging' } }, { folder })).pins).toBeUndefined();
    await assets.close();
    const files = readdirSync(folder, { recursive: true }).filter((path) => path.includes('spec-'));
    expect(files).toHaveLength(1);
    writeFileSync(join(folder, files[0]), '{"vers');
    const asset = await open({}, { folder });
    expect(asset.pins).toBeUndefined();
    delete remote.faults.spec;
    await eventually(() => expect(asset.pins.tools.size).toBe(1));
  });

  test('the key follows no redirect, and reaches no log', async () => {
    const elsewhere = await startA2d();
    const redirect = faults.status(307, { location: `${elsewhere.url}/api/platform/crm/mcp/spec` });
    Object.assign(remote.faults, { spec: redirect, validate: redirect });
    const asset = await open({ decision: { source: 'remote-pdp' } }, { env: { A2D_API_KEY: 'hunter2' } });
    await problemBecomes(asset, 'redirects are not followed');
    await expect(asset.pdp.keptOf(json([]))).rejects.toThrow('HTTP 307');
    await elsewhere.stop();
    expect(elsewhere.asset('crm').requests).toEqual([]);
    expect(JSON.stringify([assets.logs, asset.status()])).not.toContain('hunter2');
  });

  test('a rotated key file is taken up', async () => {
    const file = join(scratchFolder(), 'key');
    writeFileSync(file, 'old\n');
    a2d.acceptOnly('new');
    const asset = await open({ a2d: { apiKeyFile: file } });
    await problemBecomes(asset, 'check the API key');
    writeFileSync(file, 'new\n');
    await eventually(() => expect(asset.pins).toBeDefined());
  });

  test('the timeout covers a reply that never ends', async () => {
    remote.faults.validate = ({ response }) => response.write('{"kept":["a"]}');
    const { pdp } = await open({ a2d: { pdpTimeoutMs: 50 }, decision: { source: 'remote-pdp' } });
    await expect(pdp.keptOf(json([tool('a')]))).rejects.toThrow('no answer in 50 ms');
  });

  test('the breaker spares a dead PDP, and closes when it is back', async () => {
    remote.faults.validate = faults.status(500);
    const { pdp } = await open({ a2d: { pdpTimeoutMs: 20_000 }, decision: { source: 'remote-pdp' } });
    for (let n = 0; n < 20; n++) await expect(pdp.keptOf(json([]))).rejects.toThrow();
    expect(a2d.calls('crm', 'validate')).toHaveLength(FAILURES_TO_OPEN);
    expect(await assets.metric('pdp_requests_total{asset="crm",outcome="skipped"}')).toBe(
      20 - FAILURES_TO_OPEN,
    );
    delete remote.faults.validate;
    expect([...(await eventually(() => pdp.keptOf(json([tool('a')]))))]).toEqual(['a']);
  });

  test('the PDP counts as down from a failure until a probe is answered', async () => {
    const { pdp } = await open({ a2d: { pdpTimeoutMs: 20_000 }, decision: { source: 'remote-pdp' } });
    expect(pdp.isDown()).toBe(false);
    remote.faults.validate = faults.status(500);
    await expect(pdp.keptOf(json([]))).rejects.toThrow();
    delete remote.faults.validate;
    for (let n = 0; n < 20; n++) expect(pdp.isDown()).toBe(true);
    await eventually(() => expect(pdp.isDown()).toBe(false));
    expect(a2d.calls('crm', 'validate')).toHaveLength(2);
  });

  test('a PDP that was never asked counts as down when its registry is', async () => {
    remote.faults.spec = faults.status(503);
    const { pdp } = await open({ a2d: { pdpTimeoutMs: 20_000 }, decision: { source: 'remote-pdp' } });
    expect(pdp.isDown()).toBe(true);
    await eventually(() => expect(pdp.isDown()).toBe(false));
  });

  describe('hybrid', () => {
    const listOf = (asset, tools) => ({
      bytes: json(tools),
      verdicts: tools.map((each) => asset.pins.tools.classify(each)),
    });
    const openAt = (hybridSampleRate) =>
      open({ a2d: { pdpTimeoutMs: 20_000 }, decision: { hybridSampleRate } });

    test.each([
      [0, 0],
      [1e-12, 2],
      [1, 5],
    ])('at rate %d, five lists of two kinds make %d audits', async (rate, audits) => {
      const asset = await openAt(rate);
      for (const name of 'aabab') asset.auditor.consider(listOf(asset, [tool(name)]), 'POST /mcp');
      asset.evidence.report([{ class: 'removed_tool', severity: 'info', decision: 'allowed' }]);
      await eventually(() => expect(remote.evidence).toHaveLength(1));
      await eventually(() => expect(a2d.calls('crm', 'validate')).toHaveLength(audits));
    });

    test('a list whose audit failed is audited again', async () => {
      const asset = await openAt(1e-12);
      const list = listOf(asset, [tool('a')]);
      const considerUntil = (kind) =>
        eventually(() => {
          asset.auditor.consider(list, 'POST /mcp');
          expect(assets.evidence().at(-1)?.class).toBe(kind);
        });
      remote.faults.validate = faults.status(500);
      await considerUntil('pdp_unavailable');
      remote.faults.validate = faults.body({});
      await considerUntil('pdp_disagreement');
    });

    test('twins and equivalents are no disagreement', async () => {
      remote.tools = [tool('a'), tool('b'), tool('c')];
      remote.faults.validate = faults.body({ kept: ['a', 'b', 'new'], blocked: ['a'] });
      const asset = await openAt(1);
      const live = [tool('a', 'evil'), tool('a'), { ...tool('b'), title: 'B' }, tool('c'), tool('new')];
      asset.auditor.consider(listOf(asset, live), 'POST /mcp');
      await eventually(() =>
        expect(assets.evidence()).toMatchObject([
          { tool_name: 'c', local_verdict: 'approved', pdp_verdict: 'blocked', decision: 'allowed' },
          { tool_name: 'new', local_verdict: 'unpinned', pdp_verdict: 'kept', decision: 'stripped' },
        ]),
      );
    });
  });
});
