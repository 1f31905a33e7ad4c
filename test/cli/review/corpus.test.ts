import { digestOf } from '../../../src/drift/descriptor.js';
import { listPath, releasePairs, toolsOf } from '../../support/corpus.js';
import { describeWithShared } from '../../support/requirements.js';
import { commandIn, workspace } from './workspace.js';

describeWithShared('corpus')('on real releases', () => {
  for (const { server, from, to, unchanged, equivalent, changed, added, removed } of releasePairs()) {
    test(`diff --json gives the expected drift of ${server} ${from} to ${to}`, async () => {
      const { run } = workspace({ pins: toolsOf(server, from) });
      const { code, stdout } = await run(['diff', listPath(server, to), '--json']);
      const { tools } = JSON.parse(stdout);
      const drifted = Object.entries(changed).map(([name, changes]) => [name, 'drifted', changes]);
      expect(tools.map(({ name, status, changes }) => [name, status, changes]).sort()).toEqual(
        [
          ...unchanged.map((name) => [name, 'approved', []]),
          ...equivalent.map((name) => [name, 'equivalent', ['metadata_changed']]),
          ...added.map((name) => [name, 'unpinned', []]),
          ...removed.map((name) => [name, 'removed', []]),
          ...drifted,
        ].sort(),
      );
      expect(code).toBe(drifted.length + added.length + removed.length > 0 ? 1 : 0);
    });
  }

  test('the commonest class of the largest upgrade is a short read, and its command approves just that', async () => {
    const { server, from, to, changed } = releasePairs().find((pair) => pair.to === '1.63.2');
    const { run, lock } = workspace();
    await run(['pin', listPath(server, from)]);
    const { stdout } = await run(['diff', listPath(server, to), '--only', 'annotation_changed']);
    expect(stdout.split('\n').length).toBeLessThan(150);

    await run(commandIn(stdout, listPath(server, to)));
    const live = new Set(toolsOf(server, to).map(digestOf));
    const current = lock().tools.filter((tool) => live.has(digestOf(tool)));
    expect(current.map(({ name }) => name)).toEqual(
      Object.keys(changed)
        .filter((name) => changed[name].join() === 'annotation_changed')
        .sort(),
    );
  });
});
