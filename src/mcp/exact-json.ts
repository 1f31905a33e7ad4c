import { OPEN_ARRAY, QUOTE } from './json-bytes.js';
import { decodeString, JsonError, type JsonNode } from './json-scanner.js';

/** A number as it was written, so that no digit is lost to a float. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

export type ExactJson = null | boolean | string | JsonNumber | ExactJson[] | ExactObject;
export type ExactObject = Map<string, ExactJson>;

/** Builds a value that was outlined at every depth. Keys with the same `identity` are duplicates. */
export function exactValue(bytes: Buffer, node: JsonNode, identity = (key: string) => key): ExactJson {
  const { start, end, children } = node;
  if (!children) {
    if (bytes[start] === QUOTE) return decodeString(bytes, start, end);
    const text = bytes.toString('latin1', start, end);
    return text === 'null'
      ? null
      : text === 'true' || text === 'false'
        ? text === 'true'
        : new JsonNumber(text);
  }
  if (bytes[start] === OPEN_ARRAY) return children.map((child) => exactValue(bytes, child, identity));
  refuseDuplicates(children, identity);
  return new Map(children.map((child) => [child.key as string, exactValue(bytes, child, identity)]));
}

export function refuseDuplicates(members: readonly JsonNode[], identity: (key: string) => string): void {
  const seen = new Set<string>();
  for (const { key = '', memberStart } of members) {
    if (seen.size === seen.add(identity(key)).size) {
      throw new JsonError('input', `duplicate key ${JSON.stringify(key.slice(0, 64))}`, memberStart);
    }
  }
}
