import { createInterface } from 'node:readline';
import { DriftgateError } from '../../base/error.js';
import { itemText, labelOf } from './item-lines.js';
import { classesOf, type Item } from './report.js';
import { candidates, type Selector } from './selector.js';
import { terminalStyle } from './style.js';

const NO_ANSWERS = 'nothing was selected, and there is nobody to ask: give --tool, --only or --all';

export function chooseNamed(items: readonly Item[], selector: Selector): Item[] {
  const named = candidates(selector, items, 'in the source');
  const pending = named.filter(({ status }) => status !== 'approved');
  const chosen =
    selector.digest === undefined ? pending : named.filter(({ digest }) => digest === selector.digest);
  if (chosen.length === 1 || (selector.digest === undefined && pending.length === 0)) return chosen;

  const style = terminalStyle(process.stderr);
  for (const item of pending) console.error(`${itemText(item, style)}\n`);
  const label = labelOf({ subject: selector.subject, name: selector.name ?? '' });
  throw new DriftgateError(
    'conflict',
    selector.digest === undefined
      ? `${label} has ${pending.length} unapproved variants: name each by its digest. Nothing was approved`
      : `${label} has the digest ${named.map(({ digest }) => digest).join(' and ')}, not ${selector.digest}: ` +
          'it changed since it was reviewed. Nothing was approved',
  );
}

/** Without `only`, all that is new or changed. Removals are never among them. */
export function chooseInBulk(items: readonly Item[], only: readonly string[] | undefined): Item[] {
  return items.filter((item) => {
    if (item.status === 'approved' || item.status === 'removed') return false;
    const classes = classesOf(item);
    return !only || (classes.length > 0 && classes.every((name) => only.includes(name)));
  });
}

/** Shows each change and asks. The answers so far count when the input ends. */
export async function chooseByAsking(items: readonly Item[]): Promise<Item[]> {
  const pending = items.filter(({ status }) => status !== 'approved');
  if (pending.length === 0) return [];
  if (process.stdin.readableEnded) throw new DriftgateError('input', NO_ANSWERS);
  const style = terminalStyle(process.stderr);
  const input = createInterface({ input: process.stdin, terminal: false });
  const answers = input[Symbol.asyncIterator]();
  const chosen: Item[] = [];
  try {
    for (const [index, item] of pending.entries()) {
      const question = item.status === 'removed' ? 'Drop the pin?' : 'Approve?';
      process.stderr.write(
        `\n${itemText(item, style)}\n(${index + 1}/${pending.length}) ${question} [y/N/q] `,
      );
      const line = await answers.next();
      if (line.done || !process.stdin.isTTY) process.stderr.write('\n');
      if (line.done && index === 0) throw new DriftgateError('input', NO_ANSWERS);
      const answer = line.done ? 'q' : line.value.trim().toLowerCase();
      if (answer === 'q' || answer === 'quit') break;
      if (answer === 'y' || answer === 'yes') chosen.push(item);
    }
  } finally {
    input.close();
  }
  return chosen;
}
