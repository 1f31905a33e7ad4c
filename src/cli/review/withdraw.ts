import { DriftgateError } from '../../base/error.js';
import { printableLine } from '../../base/printable.js';
import { digestOf } from '../../drift/descriptor.js';
import type { Approvals } from '../../drift/pin-set.js';
import { pinnedOf, withdraw as withdrawFrom } from '../../drift/review/approval.js';
import { nameOf, SUBJECTS, type Subject } from '../../drift/review/compare.js';
import { updateLockFile } from '../../pins/lock-file-update.js';
import { labelOf } from './item-lines.js';
import type { LockOptions, NamingOptions } from './options.js';
import { printJson } from './output.js';
import { candidates, selectorsOf, type Selector } from './selector.js';
import { openWorkspace, warnIfUnguarded } from './workspace.js';

export interface WithdrawOptions extends LockOptions, NamingOptions {
  readonly old?: boolean;
}

interface Pinned {
  readonly subject: Subject;
  readonly name: string;
  readonly digest: string;
  readonly isNewest: boolean;
}

export async function withdraw(options: WithdrawOptions): Promise<void> {
  const selectors = selectorsOf(options);
  if (selectors.length === 0 && !options.old) {
    throw new DriftgateError('input', 'say what to withdraw: --tool, --prompt, --instructions or --old');
  }
  const workspace = await openWorkspace(options);
  const { lockPath: lock } = workspace;
  let chosen: Pinned[] = [];
  await updateLockFile(lock, (current) => {
    const variants = variantsIn(current);
    const named =
      selectors.length > 0 ? selectors.flatMap((selector) => select(selector, variants, lock)) : variants;
    chosen = [...new Set(named)].filter(({ isNewest }) => !(options.old && isNewest));
    return withdrawFrom(current, chosen);
  });

  const lines = chosen.map((variant) => `Withdrew ${labelOf(variant)} ${variant.digest}`);
  if (options.json) {
    printJson({ lock, withdrawn: chosen.map(({ subject, name, digest }) => ({ subject, name, digest })) });
  } else console.log(lines.join('\n') || `No old variants: ${printableLine(lock)} is unchanged.`);
  if (chosen.some(({ subject, isNewest }) => subject === 'tool' && isNewest)) warnIfUnguarded(workspace);
}

function variantsIn(pins: Approvals): Pinned[] {
  return SUBJECTS.flatMap((subject) => {
    const names = new Set<string>();
    return pinnedOf(pins, subject).map((value) => {
      const name = nameOf(value);
      const isNewest = !names.has(name);
      names.add(name);
      return { subject, name, digest: digestOf(value), isNewest };
    });
  });
}

function select(selector: Selector, variants: readonly Pinned[], lock: string): Pinned[] {
  const named = candidates(selector, variants, `in ${lock}`);
  const chosen = named.filter(({ digest }) => digest === (selector.digest ?? digest));
  if (chosen.length > 0) return chosen;
  const digests = named.map(({ digest }) => digest).join(', ');
  throw new DriftgateError('input', `${lock}: no such variant of ${selector.name ?? ''}; it has ${digests}`);
}
