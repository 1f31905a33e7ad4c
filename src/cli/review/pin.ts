import { existsSync } from 'node:fs';
import { DriftgateError } from '../../base/error.js';
import { printableLine } from '../../base/printable.js';
import { compare, nameOf, type Subject } from '../../drift/review/compare.js';
import { hintsFor } from '../../drift/review/hints.js';
import { createAtomically } from '../../files/write.js';
import { serialiseLock } from '../../pins/lock-file.js';
import { hintLine, labelOf } from './item-lines.js';
import type { SourceOptions } from './options.js';
import { counted, printJson, remark } from './output.js';
import { readSource } from './source.js';
import { terminalStyle } from './style.js';
import { openWorkspace, readNeighbours } from './workspace.js';

export async function pin(source: readonly string[], options: SourceOptions): Promise<void> {
  const workspace = await openWorkspace(options);
  const { lockPath } = workspace;
  if (existsSync(lockPath)) {
    throw new DriftgateError(
      'conflict',
      `${lockPath}: already exists, and pin never overwrites. Use \`driftgate diff\` and \`driftgate approve\``,
    );
  }
  const listing = await readSource(source, options, workspace);
  if (listing.partial) {
    throw new DriftgateError(
      'input',
      `${source.join(' ')}: nextCursor: this is one page of a longer list. Pin the server's URL, or save all pages as one list`,
    );
  }
  const { tools = [], prompts = [], instructions = [], optional } = listing;
  await createAtomically(lockPath, serialiseLock({ tools, prompts, instructions, optional }));

  const context = { neighbours: await readNeighbours(workspace), ownTools: new Set(tools.map(nameOf)) };
  const pinned = compare({ tools: [], prompts: [], instructions: [] }, listing).map(
    ({ subject, name, digest, live = '' }) => ({
      subject,
      name,
      digest,
      hints: hintsFor(subject, undefined, live, context),
    }),
  );
  const entries = (kind: Subject) =>
    pinned
      .filter(({ subject }) => subject === kind)
      .map(({ name, digest, hints }) => ({ name, digest, hints }));

  if (options.json) {
    printJson({
      lock: lockPath,
      tools: entries('tool'),
      prompts: entries('prompt'),
      instructions: entries('instructions'),
    });
  } else {
    const style = terminalStyle(process.stdout);
    for (const entry of pinned.filter(({ hints }) => hints.length > 0)) {
      const lines = entry.hints.map((hint) => hintLine(hint, style));
      console.log(`${style.strong(style.text(labelOf(entry)))}\n${lines.join('\n')}\n`);
    }
    const count = (kind: Subject) => {
      const all = entries(kind);
      const names = new Set(all.map(({ name }) => name)).size;
      return counted(names, kind) + (all.length > names ? ` (${all.length} variants)` : '');
    };
    const text = instructions.length > 0 ? 'the instructions' : 'no instructions';
    console.log(`Pinned ${count('tool')}, ${count('prompt')} and ${text} in ${printableLine(lockPath)}.`);
  }
  if (pinned.some(({ hints }) => hints.length > 0)) {
    remark('Hints stop nothing: read those descriptors, and take back any with `driftgate withdraw`.');
  }
  if (!listing.instructions) {
    remark(
      'A saved list holds only tools, so the absence of instructions and prompts is pinned: enforce will remove ' +
        "any that the server sends. To keep them, approve them from the server's URL.",
    );
  }
}
