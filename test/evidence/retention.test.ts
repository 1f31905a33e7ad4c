import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { FOLD_WINDOW_MS } from '../../src/evidence/folder.js';
import { openAssets } from '../support/assets.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test('a remembered list lets go of the closed folds of callers who never came back', async () => {
  let now = 1e12;
  const assets = await openAssets({ assets: { a: {} } }, { clock: () => now });
  const { folder } = assets.services;
  const open = folder.open.bind(folder);
  const folds = [];
  folder.open = (...given) => {
    const fold = open(...given);
    folds.push(new WeakRef(fold));
    return fold;
  };
  const findings = [{ class: 'unpinned_tool', severity: 'warning', decision: 'stripped', tool_name: 't' }];
  try {
    for (const caller of ['alice', 'bob', 'carol']) {
      now += FOLD_WINDOW_MS;
      folder.sweep();
      assets.asset('a').evidence.report(findings, caller);
    }
    await nextTurn();
    collectGarbage();
    expect(folds.map((fold) => fold.deref()?.fields.caller)).toEqual([undefined, undefined, 'carol']);
    assets.asset('a').evidence.report(findings, 'carol');
  } finally {
    await assets.close();
  }
});
