import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { DriftgateError, messageOf } from '../base/error.js';
import type { Path, Source } from '../files/validate.js';

/** Far above one anchor that every asset uses; it stops only aliases that multiply each other. */
const MAX_ALIASES = 100_000;

/** A YAML document's value, and a source that finds the line and column of a place in it. */
export function parseYaml(text: string, file: string): { value: unknown; source: Source } {
  const lineCounter = new LineCounter();
  const at = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}: line ${line}, column ${col}`;
  };
  // YAML ends a line at a lone CR, but the library doesn't: a comment would swallow the rest of the file.
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    stringKeys: true,
  });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const cause = problem.code === 'MULTIPLE_DOCS' ? 'only one YAML document is allowed' : problem.message;
    throw new DriftgateError('input', `${at(problem.pos[0])}: ${cause}`);
  }
  try {
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    return { value, source: (path) => at(offsetOf(document.contents, path)) };
  } catch (cause) {
    throw new DriftgateError('input', `${file}: ${messageOf(cause)}`, { cause });
  }
}

/** Of the last key on the path that the document has. */
function offsetOf(root: unknown, path: Path): number {
  let node = root;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const marker = pair?.key ?? node;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
  }
  return offset;
}
