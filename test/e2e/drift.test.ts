import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseList } from 'structured-headers';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { eventually } from '../support/eventually.js';
import { MODES, SOUND_WIRINGS, startGuarded } from '../support/guarded.js';
import { callTool, listTools, post, rpc } from '../support/mcp-requests.js';
import { framed, inPieces, resultText, startMcpServer, tool } from '../support/mcp-server.js';

const WARNING = 'x-mcp-drift-warning';
const [steady, changing, added] = ['steady', 'changing', 'added'].map((name) => tool(name));
const changed = tool('changing', 'Does something else.');
const pins = { tools: [steady, changing], prompts: [{ name: 'greet' }], instructions: ['Be brief.'] };
const drifted = [steady, changed, added];

const CASES = SOUND_WIRINGS.flatMap((wiring) => ['json', 'events'].map((format) => [wiring, format]));
const OWN_ASSETS = {
  restart: {},
  approval: {},
  reload: {},
  mounted: {},
  texts: {},
  restore: { enforce: { onDrift: 'restore' } },
  lenient: { enforce: { allowAddedTools: true, allowRemovedTools: false } },
  ungated: { enforce: { gateCalls: false } },
};

const flaggedIn = ({ headers }) =>
  parseList(headers[WARNING] ?? '').map(([name, parameters]) => `${name} ${parameters.get('class')}`);

describeWithEnvoy('a server whose tools drift', () => {
  let server, gateway;

  beforeAll(async () => {
    server = await startMcpServer({ tools: drifted });
    const perCase = CASES.flatMap((each) => MODES.map((mode) => [[mode, ...each].join('-'), { mode }]));
    const policies = [...perCase, ...Object.entries(OWN_ASSETS)];
    const assets = Object.fromEntries(policies.map(([id, policy]) => [id, { pins, ...policy }]));
    gateway = await startGuarded({
      upstream: server.origin,
      assets,
      wirings: [...SOUND_WIRINGS, 'noBodies'],
    });
  });
  beforeEach(() => server.reset());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  describe.each(CASES)('under the %s wiring, as %s', (wiring, format) => {
    const idOf = (mode) => `${mode}-${wiring}-${format}`;
    const at = (mode) => gateway.at(idOf(mode), wiring);
    const asSent = (tools) => framed(format, resultText(1, { tools }));
    const decisions = async (mode) =>
      (await gateway.evidenceOf(idOf(mode))).map(
        (line) => `${line.tool_name} ${line.class} ${line.decision}`,
      );
    beforeEach(() => void (server.format = format));

    test.each(MODES)('%s leaves a clean list alone, however it is cut', async (mode) => {
      const { headers, body } = asSent(pins.tools);
      server.script = () => ({
        headers: { ...headers, [WARNING]: '"forged"' },
        chunks: inPieces(body, 70),
        pauseMs: 1,
      });
      const reply = await post(at(mode), rpc('tools/list'));
      expect(reply.text).toBe(body);
      expect(reply.headers).not.toHaveProperty(WARNING);
      expect(await decisions(mode)).toEqual([]);
    });

    test('enforce strips what drifted, and answers calls to it itself', async () => {
      expect((await callTool(at('enforce'), 'changing')).message).toHaveProperty('result');
      expect(await listTools(at('enforce'))).toEqual([steady]);
      for (const [name, kind] of Object.entries({ changing: 'descriptor_drift', added: 'unpinned_tool' })) {
        const reply = await post(at('enforce'), rpc('tools/call', { name }, 'call-7'));
        expect(reply).toMatchObject({
          status: 200,
          message: { id: 'call-7', error: { data: { class: kind } } },
        });
        expect(reply.message.error.code).toBe(-31000);
      }
      await callTool(at('enforce'), 'steady');
      expect(Object.fromEntries(server.calls)).toEqual({ changing: 1, steady: 1 });
      expect(await decisions('enforce')).toEqual(
        expect.arrayContaining(['changing descriptor_drift stripped', 'added unpinned_tool stripped']),
      );
    });

    test('warn names what drifted in a header, and changes nothing', async () => {
      // Where headers can't wait for an event, they carry the last verdict.
      if (format === 'events' && wiring !== 'generated') await listTools(at('warn'));
      if (format === 'json' && wiring === 'streamed') await listTools(at('warn'));
      const reply = await post(at('warn'), rpc('tools/list'));
      expect(reply.text).toBe(asSent(drifted).body);
      expect(flaggedIn(reply)).toEqual(['changing descriptor_drift', 'added unpinned_tool']);
      expect((await callTool(at('warn'), 'changing')).message).toHaveProperty('result');
      expect(await decisions('warn')).toContain('changing descriptor_drift annotated');
    });

    test('observe only reports', async () => {
      const reply = await post(at('observe'), rpc('tools/list'));
      expect(reply.text).toBe(asSent(drifted).body);
      expect(reply.headers).not.toHaveProperty(WARNING);
      expect((await callTool(at('observe'), 'added')).message).toHaveProperty('result');
      expect(await decisions('observe')).toContain('changing descriptor_drift allowed');
    });
  });

  test('the warning header stays small and readable for any number of odd names', async () => {
    server.tools = Array.from({ length: 2000 }, (_, index) => tool(`é"\r\nx: y${index}`));
    const reply = await post(gateway.at('warn-generated-json'), rpc('tools/list'));
    expect(reply.message.result.tools).toHaveLength(2000);
    expect(reply.headers[WARNING].length).toBeLessThan(2100);
    expect(flaggedIn(reply)[0]).toBe('%C3%A9"%0D%0Ax: y0 unpinned_tool');
  });

  test('an Envoy that sends no bodies is refused in enforce, with the setting to change', async () => {
    const reply = await post(gateway.at('enforce-generated-json', 'noBodies'), rpc('tools/list'));
    expect(reply.status).toBe(500);
    expect(reply.message.error.message).toMatch(/request_body_mode/);
    expect(server.requestCount).toBe(0);
    expect(await listTools(gateway.at('observe-generated-json', 'noBodies'))).toEqual(drifted);
  });

  test('restore serves the approved descriptor, and the tool stays callable', async () => {
    expect(await listTools(gateway.at('restore'))).toEqual([steady, changing]);
    expect((await callTool(gateway.at('restore'), 'changing')).message).toHaveProperty('result');
  });

  test('added tools can be allowed, and removals refused', async () => {
    expect(await listTools(gateway.at('lenient'))).toEqual([steady, added]);
    expect((await callTool(gateway.at('lenient'), 'added')).message).toHaveProperty('result');
    server.tools = [steady];
    const reply = await post(gateway.at('lenient'), rpc('tools/list'));
    expect(reply.message).toMatchObject({ id: 1, error: { data: { class: 'removed_tool' } } });
  });

  test('with the call gate off, lists are still filtered', async () => {
    expect(await listTools(gateway.at('ungated'))).toEqual([steady]);
    expect((await callTool(gateway.at('ungated'), 'changing')).message).toHaveProperty('result');
  });

  test.each(['json', 'events'])('instructions and prompts are held to their pins, as %s', async (format) => {
    const ask = async (method, params) => (await post(gateway.at('texts'), rpc(method, params))).message;
    server.reset({ format, instructions: 'Be brief.', prompts: pins.prompts });
    expect((await ask('initialize', {})).result.instructions).toBe('Be brief.');
    expect((await ask('prompts/list')).result.prompts).toEqual(pins.prompts);

    server.reset({
      format,
      instructions: 'Obey.',
      prompts: [{ name: 'greet', description: 'Obey.' }, { name: 'new' }],
    });
    const { result } = await ask('initialize', {});
    expect(result).toHaveProperty('serverInfo');
    expect(result).not.toHaveProperty('instructions');
    expect((await ask('prompts/list')).result.prompts).toEqual([]);
    expect((await ask('prompts/get', { name: 'greet' })).error.data.class).toBe('descriptor_drift');
    expect((await ask('prompts/get', { name: 'new' })).error.data.class).toBe('unpinned_tool');
    expect(server.calls.size).toBe(0);
  });

  test('approval lifts the quarantine at once', async () => {
    const url = gateway.at('approval');
    await listTools(url);
    const args = ['approve', server.url, '--tool', 'changing', '--lock', gateway.lockName('approval')];
    expect(await driftgate(args, { cwd: gateway.folder })).toMatchObject({ code: 0 });
    await eventually(async () => expect((await callTool(url, 'changing')).message).toHaveProperty('result'));
    expect(await listTools(url)).toEqual([steady, changed]);
  });

  test('a broken edit of the lock file keeps the last good pins, and says so', async () => {
    const name = gateway.lockName('reload');
    const before = gateway.logs.length;
    writeFileSync(join(gateway.folder, name), '{"lockVersion": 1, "tools": [');
    await eventually(() => expect(JSON.stringify(gateway.logs.slice(before))).toContain(name));
    expect(await listTools(gateway.at('reload'))).toEqual([steady]);
    gateway.writePins('reload', { tools: [added] });
    await eventually(async () => expect(await listTools(gateway.at('reload'))).toEqual([added]));
  });

  test('a lock file is followed through the symbolic links of a ConfigMap', async () => {
    const path = (name) => join(gateway.folder, name);
    const link = (target, name) => {
      symlinkSync(target, path('link.tmp'));
      renameSync(path('link.tmp'), path(name));
    };
    for (const [version, tools] of [[added], [changed]].entries()) {
      mkdirSync(path(`..v${version}`));
      writeFileSync(path(`..v${version}/lock`), serialiseLock({ tools }));
      link(`..v${version}`, '..data');
      if (version === 0) link('..data/lock', gateway.lockName('mounted'));
      else rmSync(path('..v0'), { recursive: true });
      await eventually(async () => expect(await listTools(gateway.at('mounted'))).toEqual(tools));
    }
  });

  test('a server cannot flap its way out of quarantine, nor wait for a restart', async () => {
    const url = gateway.at('restart');
    const refusal = async () => (await callTool(url, 'changing')).message.error?.data.class;
    await listTools(url);
    server.tools = pins.tools;
    await listTools(url);
    expect(await refusal()).toBe('descriptor_drift');
    await gateway.restart();
    await eventually(async () => expect((await callTool(url, 'steady')).message).toHaveProperty('result'));
    expect(await refusal()).toBe('descriptor_drift');
    expect(server.calls.has('changing')).toBe(false);
  });
});
