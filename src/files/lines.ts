import { createReadStream } from 'node:fs';
import { fileError } from './file-error.js';
import { sourceName } from './read.js';

const MAX_LINE_LENGTH = 16 * 2 ** 20;

/** The lines of a UTF-8 file of any size, or of stdin for `-`, some at a time. A CR before the LF stays. */
export async function* readLines(path: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let rest = '';
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      const [first = '', ...others] = decoder.decode(chunk as Buffer, { stream: true }).split('\n');
      const lines = [rest + first, ...others];
      rest = lines.pop() ?? '';
      if (rest.length > MAX_LINE_LENGTH) throw new Error(`a line is over ${MAX_LINE_LENGTH} characters long`);
      yield lines;
    }
    yield [rest + decoder.decode()];
  } catch (caught) {
    throw fileError(sourceName(path), 'read', caught);
  }
}
