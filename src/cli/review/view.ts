import { chooseInBulk } from './choose.js';
import { flagFor, isPlainName } from './item-lines.js';
import type { NamingOptions, SourceOptions } from './options.js';
import type { Item, Report } from './report.js';
import { candidates, classesIn, selectorsOf } from './selector.js';

export interface ViewOptions extends NamingOptions {
  readonly only?: readonly string[];
}

/** The part of a report that was asked for. */
export interface View {
  readonly items: readonly Item[];
  /** Approves exactly what is new or changed among them. */
  readonly command: string | undefined;
  /** Drops the pins of those that are no longer listed. */
  readonly withdrawal: string;
}

export function viewOf({ items, sourceDigest }: Report, options: ViewOptions & SourceOptions): View {
  const selectors = selectorsOf(options);
  const only = classesIn(options.only);
  const named = selectors.flatMap((selector) => candidates(selector, items, 'in the source'));
  const isWhole = selectors.length === 0 && !only;
  const inBulk = isWhole || only ? chooseInBulk(items, only) : [];
  const shown = new Set(isWhole ? items : [...named, ...inBulk]);

  const flags = [
    ...chooseInBulk(named, undefined).map(flagFor),
    ...(inBulk.length > 0 ? [only ? `--only ${only.join(',')}` : '--all', `--expect ${sourceDigest}`] : []),
  ];
  // The source is left out: a URL or a command may hold a secret, and a report goes into pull requests.
  const approval = ['driftgate approve', options.seen ? '--seen' : 'SOURCE', ...lockFlags(options), ...flags];
  const removed = [...shown].filter(({ status }) => status === 'removed');
  return {
    items: items.filter((item) => shown.has(item)),
    command: flags.length > 0 ? approval.join(' ') : undefined,
    withdrawal: ['driftgate withdraw', ...lockFlags(options), ...removed.map(allVariantsFlag)].join(' '),
  };
}

function allVariantsFlag(item: Item): string {
  if (item.subject === 'instructions') return '--instructions';
  return isPlainName(item.name) ? `--${item.subject} ${item.name}` : flagFor(item);
}

function lockFlags(options: SourceOptions): string[] {
  const quoted = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return (['config', 'asset', 'lock'] as const).flatMap((flag) => {
    const value = options[flag];
    return value === undefined ? [] : [`--${flag} ${quoted(value)}`];
  });
}
