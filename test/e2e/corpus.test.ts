import { existsSync, readFileSync } from 'node:fs';
import { driftgate } from '../support/cli.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { SOUND_WIRINGS, startGuarded } from '../support/guarded.js';
import { post, rpc } from '../support/mcp-requests.js';
import { framed, startMcpServer } from '../support/mcp-server.js';
import { sharedPath } from '../support/paths.js';
import { describeWithShared } from '../support/requirements.js';

const FORMATS = ['json', 'events'];

const listPath = (server, version) => sharedPath('corpus', server, `${version}.tools.json`);
const toolsOf = (server, version) => JSON.parse(readFileSync(listPath(server, version), 'utf8')).tools;
const replyWith = (server, version) =>
  `{"result":${readFileSync(listPath(server, version), 'utf8').trim()},"jsonrpc":"2.0","id":1}`;

function releasePairs() {
  const path = sharedPath('corpus/expected-drift.json');
  const pairs = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : [];
  return pairs.map((pair, index) => ({ ...pair, id: `pair-${index}` }));
}

/** What the corpus expects of each tool that differs, sorted, in the words of `names`. */
function expectedOf({ changed, added, removed, equivalent }, names) {
  return [
    ...Object.entries(changed).map(([name, changes]) => [name, names.changed, changes.toSorted()]),
    ...equivalent.map((name) => [name, names.equivalent, ['metadata_changed']]),
    ...added.map((name) => [name, names.added, []]),
    ...removed.map((name) => [name, names.removed, []]),
  ].sort();
}

describeWithShared('corpus')('real releases of real servers', () => {
  describeWithEnvoy('through Envoy', () => {
    const pairs = releasePairs();
    const releases = pairs.flatMap(({ server, from, to }) => [`${server}/${from}`, `${server}/${to}`]);
    const cleanAssets = [...new Set(releases)].map((release, index) => [
      `clean-${index}`,
      ...release.split('/'),
    ]);
    let upstream, gateway;

    beforeAll(async () => {
      upstream = await startMcpServer();
      const pinned = [...pairs.map(({ id, server, from }) => [id, server, from]), ...cleanAssets];
      const assets = Object.fromEntries(
        pinned.map(([id, server, version]) => [id, { pins: { tools: toolsOf(server, version) } }]),
      );
      gateway = await startGuarded({ upstream: upstream.origin, assets, wirings: SOUND_WIRINGS });
    });
    afterAll(() => Promise.all([gateway?.stop(), upstream?.stop()]));

    async function* repliesTo(id, json) {
      for (const format of FORMATS) {
        const sent = framed(format, json);
        upstream.script = () => sent;
        for (const wiring of SOUND_WIRINGS) {
          yield {
            sent,
            how: `${format}, ${wiring}`,
            reply: await post(gateway.at(id, wiring), rpc('tools/list')),
          };
        }
      }
    }

    for (const pair of pairs) {
      const { id, server, from, to } = pair;
      test(`${server} ${from} to ${to}: only what was approved arrives, and evidence and diff agree`, async () => {
        const approved = new Map(toolsOf(server, from).map((tool) => [tool.name, tool]));
        const kept = new Set([...pair.unchanged, ...pair.equivalent]);
        const tools = toolsOf(server, to).flatMap(({ name }) => (kept.has(name) ? approved.get(name) : []));
        for await (const { how, reply } of repliesTo(id, replyWith(server, to))) {
          expect([how, reply.messages]).toEqual([how, [{ jsonrpc: '2.0', id: 1, result: { tools } }]]);
        }

        const events = (await gateway.evidenceOf(id)).filter((line) => !line.repeat_of);
        const verdictOf = (line) =>
          line.class === 'removed_tool' ? line.class : `${line.class} ${line.decision}`;
        expect(
          events.map((line) => [line.tool_name, verdictOf(line), (line.changes ?? []).toSorted()]).sort(),
        ).toEqual(
          expectedOf(pair, {
            changed: 'descriptor_drift stripped',
            equivalent: 'descriptor_drift restored',
            added: 'unpinned_tool stripped',
            removed: 'removed_tool',
          }),
        );

        const args = ['diff', upstream.url, '--json', '--lock', gateway.lockName(id)];
        upstream.reset({ tools: toolsOf(server, to) });
        const diff = JSON.parse((await driftgate(args, { cwd: gateway.folder })).stdout).tools;
        const names = { changed: 'drifted', equivalent: 'equivalent', added: 'unpinned', removed: 'removed' };
        expect(diff.map(({ name, status, changes }) => [name, status, changes.toSorted()]).sort()).toEqual(
          [...expectedOf(pair, names), ...pair.unchanged.map((name) => [name, 'approved', []])].sort(),
        );
      });
    }

    test('a release that has not drifted arrives byte for byte, with no evidence', async () => {
      for (const [id, server, version] of cleanAssets) {
        for await (const { sent, how, reply } of repliesTo(id, replyWith(server, version))) {
          expect([id, how, reply.bytes.equals(Buffer.from(sent.body))]).toEqual([id, how, true]);
        }
        expect(await gateway.evidenceOf(id)).toEqual([]);
      }
    });
  });
});
