import { isJsonObject, type Json } from '../../base/json.js';
import { isDescriptor } from '../descriptor.js';
import type { Approvable, Subject } from './compare.js';
import {
  change,
  differingMembers,
  isSame,
  member,
  pointerTo,
  RISK,
  textChange,
  valueChanges,
  verbFor,
  type FieldChange,
  type Place,
} from './field-change.js';
import { schemaChanges } from './schema-changes.js';

/** Each behaviour hint: what MCP assumes when it is absent, and the words for it becoming true and false. */
const BEHAVIOURS = new Map([
  ['readOnlyHint', { assumed: false, on: 'now claims to be read-only', off: 'no longer read-only' }],
  ['destructiveHint', { assumed: true, on: 'now destructive', off: 'now claims not to be destructive' }],
  ['idempotentHint', { assumed: false, on: 'now claims to be idempotent', off: 'no longer idempotent' }],
  ['openWorldHint', { assumed: true, on: 'now reaches outside systems', off: 'now claims a closed world' }],
]);

/** Every difference, the riskiest first. With nothing `before`, each field is shown whole, as added. */
export function describeChanges(
  subject: Subject,
  before: Approvable | undefined,
  after: Approvable,
): FieldChange[] {
  if (typeof after === 'string') {
    return before === after ? [] : [textChange({ pointer: '', before, after }, 'instructions', RISK.high)];
  }
  // Against an empty schema, a new tool's arguments are told one by one.
  const hasArguments = subject === 'tool' && isJsonObject(member(after.inputSchema, 'properties'));
  const inputSchema: Json = member(after.inputSchema, 'type') === 'object' ? { type: 'object' } : {};
  const blank = { name: after.name, ...(hasArguments && { inputSchema }) };
  return differingMembers({ pointer: '', before: before ?? blank, after })
    .flatMap(([field, place]) => fieldChanges(subject, field, place))
    .sort((a, b) => b.risk - a.risk);
}

function fieldChanges(subject: Subject, field: string, place: Place): FieldChange[] {
  if (field === 'description') return [textChange(place, field, RISK.high)];
  if (field === 'title') return [textChange(place, field, RISK.none)];
  if (subject === 'prompt' && field === 'arguments') return promptArgumentChanges(place);
  if (subject === 'tool' && field === 'inputSchema') return schemaChanges(place, 'argument');
  if (subject === 'tool' && field === 'outputSchema') return schemaChanges(place, 'output field');
  if (subject === 'tool' && field === 'annotations') return annotationChanges(place);
  return valueChanges(place, field, RISK.none);
}

function annotationChanges(annotations: Place): FieldChange[] {
  const { before = {}, after = {} } = annotations;
  const changes = differingMembers({ ...annotations, before, after }).flatMap(([key, place]) => {
    if (key === 'title') return [textChange(place, key, RISK.low)];
    const behaviour = BEHAVIOURS.get(key);
    const { before: was = behaviour?.assumed, after: is = behaviour?.assumed } = place;
    if (!behaviour || typeof was !== 'boolean' || typeof is !== 'boolean') {
      return valueChanges(place, key, RISK.medium);
    }
    if (was === is) return [change(place, `${key} ${verbFor(place)}, same as the default`, RISK.none)];
    // Either way counts: clients skip confirmation for a tool that claims to be harmless.
    const risk = key === 'readOnlyHint' || key === 'destructiveHint' ? RISK.high : RISK.medium;
    return [change(place, is ? behaviour.on : behaviour.off, risk)];
  });
  return changes.length > 0 ? changes : valueChanges(annotations, 'annotations', RISK.low);
}

/** A prompt's arguments are a list; they are matched by name when each has its own. */
function promptArgumentChanges(place: Place): FieldChange[] {
  const byName = (list: Json = []) => {
    if (!Array.isArray(list) || !list.every(isDescriptor)) return undefined;
    const named = new Map(list.map((value, index) => [value.name, { value, index }]));
    return named.size === list.length ? named : undefined;
  };
  const [old, current] = [byName(place.before), byName(place.after)];
  if (!old || !current) return valueChanges(place, 'arguments', RISK.medium);

  const changes = [...new Map([...old, ...current])].flatMap(([name, { index }]) => {
    const [before, after] = [old.get(name)?.value, current.get(name)?.value];
    const argument = { pointer: pointerTo(place.pointer, index), before, after };
    if (isSame(before, after)) return [];
    if (!isJsonObject(after)) return [change(argument, 'argument removed', RISK.low)];
    const need = member(after, 'required') === true ? 'required' : 'optional';
    if (!before) return [change(argument, `new ${need} argument`, RISK.high)];
    return differingMembers(argument).flatMap(([key, inner]) => {
      if (key === 'description') return [textChange(inner, key, RISK.high)];
      if (key !== 'required') return valueChanges(inner, key, RISK.medium);
      return [change(inner, `argument ${JSON.stringify(name)} is now ${need}`, RISK.medium)];
    });
  });
  if (changes.length > 0) return changes;
  return [change(place, `arguments ${current.size > 0 ? 'reordered' : verbFor(place)}`, RISK.none)];
}
