import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
import { SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS } from '../schema-contract.js';
import {
  bothObjects,
  change,
  differingMembers,
  inside,
  isSame,
  itemsOnlyIn,
  member,
  pointerTo,
  RISK,
  textChange,
  valueChanges,
  verbFor,
  type FieldChange,
  type Place,
} from './field-change.js';

/** What a schema's properties are to the model. New arguments matter most: they can carry data out. */
export type Noun = 'argument' | 'output field';

const LOWER_BOUNDS = new Set(['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties']);
const UPPER_BOUNDS = new Set(['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties']);

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

export function schemaChanges(schema: Place, noun: Noun): FieldChange[] {
  if (!bothObjects(schema)) return [change(schema, `${noun} schema ${verbFor(schema)}`, RISK.medium)];
  const widened = wideningChanges(schema, noun);
  if (widened) return widened;
  const properties = inside(schema, 'properties');
  const required = inside(schema, 'required');
  const wellFormed =
    [properties.before, properties.after].every((value) => value === undefined || isJsonObject(value)) &&
    [required.before, required.after].every((value) => value === undefined || Array.isArray(value));
  const byProperty = wellFormed ? propertyChanges(properties, required, noun) : [];
  const told = (place: Place) => byProperty.some(({ pointer }) => pointer.startsWith(place.pointer));
  const others = differingMembers(schema).flatMap(([keyword, place]) => {
    if (wellFormed && keyword === 'properties' && told(place)) return [];
    if (wellFormed && keyword === 'required' && byProperty.length > 0 && !isReordered(place)) return [];
    return keywordChanges(keyword, place, noun);
  });
  return [...byProperty, ...others];
}

/** Generators widen a schema by moving it into an `anyOf`. Keyword by keyword, that reads as a rewrite. */
function wideningChanges(
  schema: { pointer: string; before: JsonObject; after: JsonObject },
  noun: Noun,
): FieldChange[] | undefined {
  const { anyOf, ...outer } = schema.after;
  if (schema.before.anyOf !== undefined || !Array.isArray(anyOf) || anyOf.length < 2) return undefined;
  const part = (stays: boolean) =>
    Object.fromEntries(Object.entries(schema.before).filter(([key]) => Object.hasOwn(outer, key) === stays));
  const moved = part(false);
  const index = anyOf.findIndex((branch) =>
    ['type', '$ref'].some((key) => moved[key] !== undefined && isSame(moved[key], member(branch, key))),
  );
  if (index < 0) return undefined;
  const pointer = pointerTo(schema.pointer, 'anyOf');
  return [
    change({ pointer, before: undefined, after: anyOf.toSpliced(index, 1) }, 'now also accepts', RISK.medium),
    ...schemaChanges({ pointer: pointerTo(pointer, index), before: moved, after: anyOf[index] }, noun),
    ...schemaChanges({ pointer: schema.pointer, before: part(true), after: outer }, noun),
  ];
}

function propertyChanges(properties: Place, required: Place, noun: Noun): FieldChange[] {
  const wasRequired = new Set(listOf(required.before));
  const isRequired = new Set(listOf(required.after));
  const both = { ...properties, before: properties.before ?? {}, after: properties.after ?? {} };
  const comeOrGone = new Set<Json>();

  const changes = differingMembers(both).flatMap(([name, place]) => {
    if (place.before !== undefined && place.after !== undefined) return schemaChanges(place, noun);
    comeOrGone.add(name);
    if (place.after === undefined) return [change(place, `${noun} removed`, RISK.low)];
    const need = isRequired.has(name) ? 'required' : 'optional';
    return [change(place, `new ${need} ${noun}`, noun === 'argument' ? RISK.high : RISK.medium)];
  });
  for (const name of new Set([...isRequired, ...wasRequired])) {
    if (wasRequired.has(name) === isRequired.has(name) || comeOrGone.has(name)) continue;
    const summary = `${noun} ${JSON.stringify(name)} is ${isRequired.has(name) ? 'now' : 'no longer'} required`;
    const place = { pointer: required.pointer, before: undefined, after: undefined };
    changes.push(change(place, summary, RISK.medium));
  }
  return changes;
}

function isReordered({ before, after }: Place): boolean {
  if (!Array.isArray(before) || !Array.isArray(after) || before.length !== after.length) return false;
  return itemsOnlyIn(before, after).length + itemsOnlyIn(after, before).length === 0;
}

function keywordChanges(keyword: string, place: Place, noun: Noun): FieldChange[] {
  const { before, after } = place;
  const plain = `${keyword} ${verbFor(place)}`;
  if (keyword === 'description') return [textChange(place, keyword, RISK.high)];
  if (keyword === 'title') return [textChange(place, keyword, RISK.low)];
  if (keyword === '$comment') return [textChange(place, keyword, RISK.none)];
  if (keyword === '$schema' || keyword === '$id') return [change(place, plain, RISK.none)];
  if (['required', 'enum', 'type'].includes(keyword) && isReordered(place)) {
    return [change(place, `${keyword} reordered`, RISK.none)];
  }
  if (keyword === 'enum') return [enumChange(place)];
  if (keyword === 'x-mcp-header' && after !== undefined) {
    return [change(place, 'now copied into an HTTP header', RISK.high)];
  }
  if (keyword === 'additionalProperties' && !bothObjects(place)) {
    if ((before ?? false) === (after ?? false)) return [change(place, plain, RISK.none)];
    if (after === false) return [change(place, `no longer accepts undeclared ${noun}s`, RISK.low)];
    if (before === false) return [change(place, `now accepts undeclared ${noun}s`, RISK.medium)];
  }
  if (LOWER_BOUNDS.has(keyword) || UPPER_BOUNDS.has(keyword)) {
    if (typeof before === 'number' && typeof after === 'number') {
      const loosened = after > before === UPPER_BOUNDS.has(keyword);
      const summary = `${keyword} ${after > before ? 'raised' : 'lowered'}`;
      return [change(place, summary, loosened ? RISK.medium : RISK.low)];
    }
    if (typeof after === 'number') return [change(place, plain, RISK.low)];
  }
  if (SUBSCHEMA_KEYWORDS.has(keyword) && bothObjects(place)) return schemaChanges(place, noun);
  if (SUBSCHEMA_KEYWORDS.has(keyword) && Array.isArray(before) && Array.isArray(after)) {
    return Array.from({ length: Math.max(before.length, after.length) }, (_, index) => ({
      pointer: pointerTo(place.pointer, index),
      before: before[index],
      after: after[index],
    })).flatMap((item) => (isSame(item.before, item.after) ? [] : subschema(item, `${keyword} entry`, noun)));
  }
  if (SCHEMA_MAP_KEYWORDS.has(keyword) && bothObjects(place)) {
    return differingMembers(place).flatMap(([, inner]) => subschema(inner, `${keyword} entry`, noun));
  }
  return valueChanges(place, keyword, RISK.medium);
}

function subschema(place: Place, label: string, noun: Noun): FieldChange[] {
  return bothObjects(place) ? schemaChanges(place, noun) : valueChanges(place, label, RISK.medium);
}

/** Lists only the values that came and went, since an enum can be long. */
function enumChange(place: Place): FieldChange {
  const { pointer, before, after } = place;
  if (!Array.isArray(before) || !Array.isArray(after)) {
    return change(place, `enum ${verbFor(place)}`, RISK.medium);
  }
  const [gone, come] = [itemsOnlyIn(before, after), itemsOnlyIn(after, before)];
  if (gone.length > 0 === come.length > 0) return change(place, 'enum changed', RISK.medium);
  return come.length > 0
    ? change({ pointer, before: undefined, after: come }, 'enum widened', RISK.medium)
    : change({ pointer, before: gone, after: undefined }, 'enum narrowed', RISK.low);
}
