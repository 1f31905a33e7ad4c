import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseLockBytes, serialiseLock } from '../../../src/pins/lock-file.js';
import { driftgate } from '../../support/cli.js';
import { scratchFolder } from '../../support/paths.js';

export const LOCK = 'driftgate.lock.json';

/** A folder to run commands in, with `pins` in its lock file and `tools` in list.json. */
export function workspace({ pins = undefined, tools = undefined, folder = scratchFolder() } = {}) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const write = (name, content) =>
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  if (pins) write(LOCK, serialiseLock({ tools: pins }));
  if (tools) write('list.json', { tools });
  return {
    folder,
    read,
    write,
    lock: () => parseLockBytes(Buffer.from(read(LOCK)), LOCK),
    /** `line` is split at spaces, unless it is a list of words. */
    run: (line, options = {}) =>
      driftgate(Array.isArray(line) ? line : line.split(' '), { cwd: folder, ...options }),
  };
}

/** The approve command that a diff ends with, for this source. */
export function commandIn(text, source = 'list.json') {
  return /^ {2}driftgate (approve .*)$/m.exec(text)[1].replace('SOURCE', source);
}
