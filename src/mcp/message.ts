import { foldKey } from './fold-key.js';
import { OPEN_ARRAY, OPEN_OBJECT, QUOTE, whitespaceEnd } from './json-bytes.js';
import { decodeString, type JsonNode, type Outliner } from './json-scanner.js';

/** An id is echoed in errors, so it is bounded. */
const MAX_ID_BYTES = 1024;

/**
 * Outlines batches, their messages and each message's `params` or `result`.
 * `skip` may recognise a member of that, and give the offset at which it ends.
 */
export function messageOutliner(
  payloadKey: 'params' | 'result',
  skip?: (member: JsonNode, bytes: Buffer, depth: number) => number | undefined,
): Outliner {
  return (node, ancestors, bytes) => {
    if (node.key === undefined) return true;
    if (ancestors.at(-1)?.key !== undefined) return skip?.(node, bytes, ancestors.length) ?? false;
    return bytes[node.start] === OPEN_OBJECT && foldKey(node.key) === payloadKey;
  };
}

/** The objects at the top of a body, however deep in arrays. */
export function messagesOf(bytes: Buffer, root: JsonNode): JsonNode[] {
  if (bytes[root.start] === OPEN_OBJECT) return [root];
  return bytes[root.start] === OPEN_ARRAY
    ? (root.children ?? []).flatMap((item) => messagesOf(bytes, item))
    : [];
}

/**
 * Whether a message or its result is written as an array. Rust's serde takes the items for the fields in their order,
 * so no key would show what they are. An empty array is how PHP writes an empty result.
 */
export function isPositional(bytes: Buffer, node: JsonNode): boolean {
  const children = node.children ?? [];
  if (bytes[node.start] === OPEN_ARRAY) {
    return children.some((item) => isPositional(bytes, item) || stringAt(bytes, item) === '2.0');
  }
  return children.some(
    ({ key = '', start, end }) =>
      bytes[start] === OPEN_ARRAY && foldKey(key) === 'result' && whitespaceEnd(bytes, start + 1) < end - 1,
  );
}

/** The members that some parser would read as `key`. */
export function membersLike(object: JsonNode | undefined, key: string): JsonNode[] {
  const folded = foldKey(key);
  return object?.children?.filter((member) => foldKey(member.key ?? '') === folded) ?? [];
}

export function memberOf(object: JsonNode | undefined, key: string): JsonNode | undefined {
  return object?.children?.findLast((member) => member.key === key);
}

export function stringAt(bytes: Buffer, node: JsonNode | undefined): string | undefined {
  return node && bytes[node.start] === QUOTE ? decodeString(bytes, node.start, node.end) : undefined;
}

export function isNothing(bytes: Buffer, node: JsonNode | undefined): boolean {
  return node === undefined || bytes[node.start] === 0x6e;
}

/** A message's id as JSON text, so that its type and all its digits are kept. */
export function idOf(bytes: Buffer, message: JsonNode | undefined): string | undefined {
  const id = memberOf(message, 'id');
  if (!id || id.end < 0) return undefined;
  const isScalar = bytes[id.start] !== OPEN_OBJECT && bytes[id.start] !== OPEN_ARRAY;
  if (!isScalar || id.end - id.start > MAX_ID_BYTES) return 'null';
  try {
    stringAt(bytes, id);
  } catch {
    return 'null';
  }
  return bytes.toString('utf8', id.start, id.end);
}
