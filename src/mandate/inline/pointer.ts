import type { ExactJson } from '../../mcp/exact-json.js';

/** The keys of a JSON Pointer. */
export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function stepOf(key: string): string {
  return `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

export function isIndex(step: string): boolean {
  return /^(0|[1-9]\d*)$/.test(step);
}

export function valueAt(root: ExactJson, pointer: string): ExactJson | undefined {
  let value: ExactJson | undefined = root;
  for (const step of stepsOf(pointer)) {
    if (value instanceof Map) value = value.get(step);
    else value = Array.isArray(value) && isIndex(step) ? value[Number(step)] : undefined;
  }
  return value;
}

/** The first part of a value that lies under none of the pointers. */
export function firstUncovered(value: ExactJson, pointers: readonly string[], at = ''): string | undefined {
  if (pointers.includes(at)) return undefined;
  const below = pointers.filter((pointer) => pointer.startsWith(`${at}/`));
  if (!(value instanceof Map || Array.isArray(value)) || (at !== '' && below.length === 0)) return at;
  for (const [key, inner] of value.entries()) {
    const uncovered = firstUncovered(inner, below, at + stepOf(String(key)));
    if (uncovered !== undefined) return uncovered;
  }
  return undefined;
}
