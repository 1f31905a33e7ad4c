import { canonicalJson } from '../base/canonical.js';
import { isJsonObject, type Json } from '../base/json.js';

const IGNORED = new Set(['$schema', '$id', '$comment']);

/** Keywords whose value is a schema, or a list of schemas. */
export const SUBSCHEMA_KEYWORDS: ReadonlySet<string> = new Set([
  'additionalItems',
  'additionalProperties',
  'allOf',
  'anyOf',
  'contains',
  'contentSchema',
  'else',
  'if',
  'items',
  'not',
  'oneOf',
  'prefixItems',
  'propertyNames',
  'then',
  'unevaluatedItems',
  'unevaluatedProperties',
]);

/** Keywords whose value maps names, which are not keywords, to schemas. */
export const SCHEMA_MAP_KEYWORDS: ReadonlySet<string> = new Set([
  '$defs',
  'definitions',
  'dependencies',
  'dependentSchemas',
  'patternProperties',
  'properties',
]);

/** Drops what schema libraries vary between releases, at schema positions only. */
export function schemaContract(schema: Json): Json {
  if (!isJsonObject(schema)) return schema;
  const kept: [string, Json][] = [];
  for (const [keyword, value] of Object.entries(schema)) {
    if (IGNORED.has(keyword) || (keyword === 'additionalProperties' && value === false)) continue;
    kept.push([keyword, keywordContract(keyword, value)]);
  }
  // Unlike assignment, fromEntries keeps a key named __proto__.
  return Object.fromEntries(kept);
}

function keywordContract(keyword: string, value: Json): Json {
  if (SUBSCHEMA_KEYWORDS.has(keyword)) {
    return Array.isArray(value) ? value.map(schemaContract) : schemaContract(value);
  }
  if (SCHEMA_MAP_KEYWORDS.has(keyword) && isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, schemaContract(schema)]));
  }
  if (keyword === 'required' && Array.isArray(value)) {
    const text = (item: Json) => (typeof item === 'string' ? item : canonicalJson(item));
    return value.toSorted((a, b) => (text(a) < text(b) ? -1 : Number(text(a) > text(b))));
  }
  return value;
}
