import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { editorSchema } from '../../src/config/schema.js';
import { readSecret } from '../../src/config/secret.js';
import { configFrom } from '../support/assets.js';
import { projectPath, scratchFolder } from '../support/paths.js';

const A2D = 'a2d: { baseUrl: "https://a2d.example", assetId: crm }';

describe('defaults', () => {
  test('are the safe ones', async () => {
    const folder = scratchFolder();
    const config = await configFrom('{}', folder);
    expect(config.assets.size).toBe(0);
    expect(config).toMatchObject({
      stateDir: join(folder, '.driftgate'),
      listen: {
        extproc: '127.0.0.1:9002',
        grpc: '127.0.0.1:9003',
        http: '127.0.0.1:9004',
        admin: '127.0.0.1:9005',
      },
      topLevel: {
        mode: 'enforce',
        decision: { source: 'cache', hybridSampleRate: 0.1 },
        enforce: { onDrift: 'strip', allowAddedTools: false, allowRemovedTools: true, gateCalls: true },
        failOpen: { onSpecUnavailable: false, onPdpUnavailable: true },
        evidence: { reportToA2d: true, logLocally: true },
        limits: { maxMessageBytes: 33554432, maxDepth: 128 },
        mandates: undefined,
      },
    });
  });

  test('take up a lock file beside the config', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'driftgate.lock.json'), '');
    expect((await configFrom('mode: warn', folder)).assets.get('default').lock).toBe(
      join(folder, 'driftgate.lock.json'),
    );
    expect((await configFrom(A2D, folder)).topLevel.lock).toBeUndefined();
  });

  test('serve that lock file to routes without an asset, though it belongs to an entry that names it', async () => {
    const folder = scratchFolder();
    const lock = join(folder, 'driftgate.lock.json');
    writeFileSync(lock, '');
    const config = await configFrom('assets: { heir: {}, shop: { lock: driftgate.lock.json } }', folder);
    expect([...config.assets.values()].map((asset) => asset.lock)).toEqual([lock, lock, lock]);
    expect([...config.lockOwners].map(([path, { id }]) => [path, id])).toEqual([[lock, 'shop']]);
    expect((await configFrom('assets: { heir: {} }', folder)).lockOwners.get(lock).id).toBe('default');
  });

  test.each(['', 'lock: driftgate.lock.json, '])(
    'keep that lock file from routes without an asset if they would skip its mandates (%s)',
    async (lockKey) => {
      const folder = scratchFolder();
      writeFileSync(join(folder, 'driftgate.lock.json'), '');
      const bank = `assets: { bank: { ${lockKey}mandates: { exempt: [balance] } } }`;
      const idsOf = async (text) => [...(await configFrom(text, folder)).assets.keys()];
      expect(await idsOf(bank)).toEqual(['bank']);
      expect(await idsOf(`lock: driftgate.lock.json\n${bank}`)).toEqual(['default', 'bank']);
      expect(await idsOf(`mandates: {}\n${bank}`)).toEqual(['default', 'bank']);
    },
  );

  test('with a2d are hybrid, under its asset id', async () => {
    const config = await configFrom(
      'a2d: { baseUrl: "https://a2d.example/x/", assetId: a/b, pinPathPrefix: /y/ }',
    );
    expect(config.assets.get('a/b')).toMatchObject({
      decision: { source: 'hybrid' },
      a2d: {
        url: 'https://a2d.example/x/y/api/platform/a%2Fb/mcp',
        refreshIntervalSec: 300,
        pdpTimeoutMs: 250,
      },
    });
  });
});

describe('assets', () => {
  test('override the top level key by key, and choose their own source', async () => {
    const folder = scratchFolder();
    const { assets } = await configFrom(
      `
mode: warn
a2d: { baseUrl: "https://a2d.example", assetId: crm, apiKeyEnv: KEY, pdpTimeoutMs: 50 }
decision: { source: remote-pdp }
enforce: { allowAddedTools: true, onDrift: { annotation_changed: restore } }
limits: { maxDepth: 20, maxHeldBytes: 4096 }
mandates: { store: sqlite, exempt: [ping] }
assets:
  bare:
  own: { mode: enforce, a2d: { apiKeyFile: key }, enforce: { onDrift: { description_changed: restore } } }
  __proto__: { lock: locks/p.json, mandates: false }
`,
      folder,
    );
    expect([...assets.keys()]).toEqual(['crm', 'bare', 'own', '__proto__']);
    expect(assets.get('bare')).toMatchObject({
      mode: 'warn',
      a2d: { assetId: 'bare', apiKey: { env: 'KEY' } },
      limits: { maxDepth: 20 },
      mandates: { exempt: new Set(['ping']) },
    });
    expect(assets.get('own')).toMatchObject({
      mode: 'enforce',
      decision: { source: 'remote-pdp' },
      a2d: { pdpTimeoutMs: 50, apiKey: { file: join(folder, 'key') } },
      enforce: { allowAddedTools: true },
    });
    expect(assets.get('own').enforce.onDrift).toEqual({ description_changed: 'restore' });
    expect(assets.get('__proto__')).toMatchObject({
      lock: join(folder, 'locks/p.json'),
      a2d: undefined,
      decision: { source: 'cache' },
      mandates: undefined,
    });
  });

  test('may share a block through one anchor, a thousand times', async () => {
    const entries = Array.from({ length: 1000 }, (_, n) => `  a${n}: { <<: *base, lock: ${n}.json }`);
    const { assets } = await configFrom(`assets:\n  base: &base { mode: warn }\n${entries.join('\n')}`);
    expect(assets.get('a999').mode).toBe('warn');
  });
});

test('flags win over mode and source, and the file wins over their listeners', async () => {
  const options = { mode: 'observe', lock: '/x.json', listen: { admin: '127.0.0.1:0', http: '127.0.0.1:0' } };
  const text = `${A2D}\ndecision: { source: hybrid }\nlisten: { admin: "[::1]:1" }\nassets: { a: { mode: enforce } }`;
  const config = await configFrom(text, undefined, options);
  expect(config.topLevel).toMatchObject({ mode: 'observe', lock: '/x.json', a2d: undefined });
  expect(config.assets.get('a').mode).toBe('observe');
  expect(config.listen).toMatchObject({ admin: '[::1]:1', http: '127.0.0.1:0' });
});

test.each(['\r\n', '\r'])('a BOM and lines that end in %j change nothing', async (end) => {
  const lines = ['\uFEFF# Ours', 'mode: warn', 'enforce:', '  onDrift: restore', ''];
  const { topLevel } = await configFrom(lines.join(end));
  expect(topLevel).toMatchObject({ mode: 'warn', enforce: { onDrift: 'restore' } });
});

test.each([
  [
    'mode: warn\nenforce:\n  gatecalls: false',
    'line 3, column 3: enforce.gatecalls: unknown key; did you mean "gateCalls"?',
  ],
  ['', 'the file is empty'],
  ['# mode: warn', 'the file is empty'],
  ['a2d: { pdpTimeoutMs: 30000 }', 'a2d.pdpTimeoutMs: Too big'],
  ['assets:\n  a:\n    mdoe: warn', 'line 3, column 5: assets.a.mdoe: unknown key; did you mean "mode"?'],
  ['assets:\n  a:\n    limits: { maxHeldBytes: 4096 }', 'assets.a.limits.maxHeldBytes: unknown key'],
  ['enforce: { onDrift: { annotations_changed: restore } }', 'did you mean "annotation_changed"?'],
  ['mode: block', 'line 1, column 1: mode: must be enforce or warn or observe'],
  ['mode: warn\nmode: enforce', 'line 2, column 1: Map keys must be unique'],
  ['mode: warn\n---\nmode: enforce', 'only one YAML document'],
  ['failOpen: { onSpecUnavailable: no }', 'failOpen.onSpecUnavailable: expected boolean, received string'],
  ['mandates:', 'mandates: has no value; expected object'],
  ['mode: [', 'line 1, column 8: '],
  ['- mode', 'must be a map of keys'],
  [`lock: a.json\n${A2D}`, 'lock: set either lock or a2d, not both'],
  ['lock: a.json\ndecision: { source: hybrid }', 'line 2, column 13: decision.source: needs an a2d block'],
  ['a2d: { assetId: a }', 'a2d.baseUrl: is required'],
  ['a2d: { baseUrl: "http://a" }', 'a2d.assetId: is required'],
  ['listen: { admin: "9005" }', 'listen.admin: must be HOST:PORT'],
  ['assets: { "a b": {} }', 'assets["a b"]: an asset id is'],
  ['assets: { a: { routes: [r] }, b: { routes: [r] } }', 'assets.b.routes[0]: is also a route of a'],
  [Buffer.from('\uFEFFmode: warn', 'utf16le'), 'not UTF-8'],
])('refuses %j', async (text, message) => {
  const error = await configFrom(text).catch((caught) => caught);
  expect(error.name).toBe('DriftgateError');
  expect(error.message).toContain('driftgate.yaml: ');
  expect(error.message).toContain(message);
});

describe('secrets', () => {
  test.each([
    'a2d: { baseUrl: "https://me:hunter2@a2d.example", assetId: a }',
    'a2d: { baseUrl: "https://a2d.example?key=hunter2", assetId: a }',
    'a2d: { baseUrl: "https://a2d.example", assetId: a, apiKeyEnv: sk-hunter2 }',
    'a2d: { baseUrl: "https://a2d.example", assetId: a, apiKey: hunter2 }',
  ])('are refused in the file, and not repeated: %s', async (text) => {
    await expect(configFrom(text)).rejects.toThrow(/^(?!.*hunter2).*a2d\./);
  });

  test.each(['postgres://me:hunter2@db.example/x', 'sk-hunter2'])(
    'are not repeated when given as the name of a variable: %s',
    (env) => expect(readSecret({ env }, {})).rejects.toThrow(/^(?!.*hunter2).*is not set/),
  );

  test('are read without their BOM and newline, and must be there when named', async () => {
    const file = join(scratchFolder(), 'key');
    writeFileSync(file, '\uFEFFk1\r\n');
    expect(await readSecret({ file }, {})).toBe('k1');
    expect(await readSecret({ env: 'K', optional: true }, {})).toBeUndefined();
    await expect(readSecret({ env: 'K' }, {})).rejects.toThrow('variable K is not set');
    await expect(readSecret({ env: 'K' }, { K: 'a\nb' })).rejects.toThrow('one line of ASCII');
  });
});

test('docs/driftgate.schema.json is what `driftgate config schema` prints', () => {
  const published = JSON.parse(readFileSync(projectPath('docs/driftgate.schema.json'), 'utf8'));
  expect(published).toEqual(JSON.parse(JSON.stringify(editorSchema())));
});

test('each example in docs/configuration.md loads', async () => {
  const page = readFileSync(projectPath('docs/configuration.md'), 'utf8');
  const examples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
  expect(examples.length).toBeGreaterThan(1);
  for (const text of examples) expect((await configFrom(text)).assets.size).toBeGreaterThan(0);
});
