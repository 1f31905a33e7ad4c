import { messageOf } from '../../base/error.js';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
import { allowedPointers, pointersOf, readCurrency, type Mapping } from './mapping.js';
import { toMinor } from './money.js';
import { isIndex, stepOf, stepsOf } from './pointer.js';

/** How a mapping fits a tool's input schema. */
export interface SchemaFit {
  /** With any of these, what we check may not be what the tool does. */
  readonly problems: readonly string[];
  /** Arguments of the schema that the mapping doesn't let through. */
  readonly shutOut: readonly string[];
  readonly amountMayBeText: boolean;
}

function member(value: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(value)) return isIndex(key) ? value[Number(key)] : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The schemas that may apply where these do, through local references and combinators. */
function expand(root: Json, schemas: readonly (Json | undefined)[]): JsonObject[] {
  const found = new Set(schemas);
  for (const schema of found) {
    if (!isJsonObject(schema)) continue;
    const { $ref, allOf, anyOf, oneOf } = schema;
    if (typeof $ref === 'string' && $ref.startsWith('#')) {
      found.add(stepsOf($ref).reduce<Json | undefined>(member, root));
    }
    for (const branch of [allOf, anyOf, oneOf].flat()) found.add(branch);
  }
  return [...found].flatMap((schema) => (schema === true ? [{}] : isJsonObject(schema) ? [schema] : []));
}

function childrenOf({ properties, prefixItems, items }: JsonObject, step: string): (Json | undefined)[] {
  const item = member(prefixItems, step) ?? (Array.isArray(items) ? member(items, step) : items);
  return [member(properties, step), isIndex(step) ? item : undefined];
}

function schemasAt(root: Json, pointer: string): JsonObject[] {
  let schemas = expand(root, [root]);
  for (const step of stepsOf(pointer)) {
    const children = schemas.flatMap((schema) => childrenOf(schema, step));
    schemas = expand(root, children);
  }
  return schemas;
}

function uncoveredProperties(root: Json, allowed: readonly string[], at = ''): string[] {
  const names = schemasAt(root, at).flatMap(({ properties }) =>
    isJsonObject(properties) ? Object.keys(properties) : [],
  );
  return [...new Set(names)].flatMap((name) => {
    const pointer = at + stepOf(name);
    if (allowed.includes(pointer)) return [];
    const leadsOn = allowed.some((other) => other.startsWith(`${pointer}/`));
    return leadsOn ? uncoveredProperties(root, allowed, pointer) : [pointer];
  });
}

/** What is wrong with a mapping whatever the tool. */
export function constantProblems(mapping: Mapping): string[] {
  const { currency, amount_major: major } = mapping;
  if (typeof currency !== 'object') return [];
  let field = 'currency';
  try {
    const code = readCurrency(String(currency.value), mapping);
    field = 'amount_major';
    if (major !== undefined) toMinor(typeof major === 'object' ? String(major.value) : '1', code);
    return [];
  } catch (caught) {
    return [`${field} ${messageOf(caught)}`];
  }
}

export function schemaFit(mapping: Mapping, inputSchema: Json): SchemaFit {
  const problems: string[] = [];
  let amountMayBeText = false;
  for (const [field, pointer] of pointersOf(mapping)) {
    const schemas = schemasAt(inputSchema, pointer);
    const types = schemas.flatMap(({ type }) => [type].flat()).filter((type) => typeof type === 'string');
    const allows = (type: string) => types.length === 0 || types.includes(type);
    const isAmount = field === 'amount_minor' || field === 'amount_major';
    if (isAmount) amountMayBeText = allows('string');
    if (schemas.length === 0) {
      problems.push(`${field} points to ${pointer}, which is not in the pinned input schema`);
    } else if (!(isAmount ? ['integer', 'number', 'string'] : ['string']).some(allows)) {
      problems.push(`${field} points to ${pointer}, whose pinned type is ${types.join(' or ')}`);
    }
  }
  return { problems, shutOut: uncoveredProperties(inputSchema, allowedPointers(mapping)), amountMayBeText };
}
