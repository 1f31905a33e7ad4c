import { isUtf8 } from 'node:buffer';
import { DriftgateError } from '../base/error.js';
import type { Json } from '../base/json.js';
import { exactValue, type ExactJson } from './exact-json.js';
import { JsonError, outline, type JsonNode } from './json-scanner.js';

const DEFAULT_MAX_DEPTH = 128;

/**
 * JSON that every parser reads alike: UTF-8 with an optional BOM, no duplicate keys, bounded nesting.
 * Throws a DriftgateError whose message begins with the line and column.
 */
export function parseJson(bytes: Buffer, maxDepth = DEFAULT_MAX_DEPTH): Json {
  const root = located(bytes, () => outline(bytes, maxDepth, () => false));
  const parsed = parseNode(bytes, root);
  if (parsed?.faithful) return parsed.value;
  // Only a slower reading can say where the fault is.
  parseExact(bytes, maxDepth);
  throw new DriftgateError('input', 'a number is too large for a 64-bit float');
}

/** As `parseJson`, with numbers as they were written. */
export function parseExact(bytes: Buffer, maxDepth = DEFAULT_MAX_DEPTH): ExactJson {
  if (!isUtf8(bytes)) throw notUtf8();
  return located(bytes, () =>
    exactValue(
      bytes,
      outline(bytes, maxDepth, () => true),
    ),
  );
}

export interface ParsedNode {
  readonly value: Json;
  /** False if the bytes say more than the value: a duplicate key, broken UTF-8, or a number past all floats. */
  readonly faithful: boolean;
}

/** Undefined if a string in it is malformed. */
export function parseNode(bytes: Buffer, node: JsonNode): ParsedNode | undefined {
  const slice = bytes.subarray(node.start, node.end);
  let value: Json;
  try {
    value = JSON.parse(slice.toString()) as Json;
  } catch {
    return undefined;
  }
  return { value, faithful: countValues(value) === node.values && isUtf8(slice) };
}

/** NaN if a number overflowed. */
function countValues(value: Json): number {
  if (typeof value !== 'object' || value === null) return value === Infinity || value === -Infinity ? NaN : 1;
  let count = 1;
  for (const inner of Array.isArray(value) ? value : Object.values(value)) count += countValues(inner);
  return count;
}

function located<T>(bytes: Buffer, read: () => T): T {
  try {
    return read();
  } catch (caught) {
    if (!(caught instanceof JsonError)) throw caught;
    if (!isUtf8(bytes)) throw notUtf8();
    const before = new TextDecoder().decode(bytes.subarray(0, caught.offset));
    let line = 1;
    for (let at = before.indexOf('\n'); at >= 0; at = before.indexOf('\n', at + 1)) line++;
    const column = before.length - before.lastIndexOf('\n');
    throw new DriftgateError(caught.code, `line ${line}, column ${column}: ${caught.message}`);
  }
}

function notUtf8(): DriftgateError {
  return new DriftgateError('input', 'the text is not UTF-8');
}
