import { DriftgateError } from './error.js';
import type { Json } from './json.js';

/** The RFC 8785 form of a value. */
export function canonicalJson(value: Json): string {
  if (typeof value !== 'object' || value === null) {
    if (typeof value === 'number' && !Number.isFinite(value)) {
      throw new DriftgateError('input', 'a number is too large for a 64-bit float');
    }
    return JSON.stringify(value);
  }
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort()) {
    members += `${members && ','}${JSON.stringify(key)}:${canonicalJson(value[key] as Json)}`;
  }
  return `{${members}}`;
}
