import { canonicalJson } from '../../base/canonical.js';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
import { diffWords, type Segment } from './word-diff.js';

export const RISK = { none: 0, low: 1, medium: 2, high: 3 } as const;
export type Risk = (typeof RISK)[keyof typeof RISK];

/** One difference between two descriptors. All its text may come from the server: escape it when showing it. */
export interface FieldChange {
  /** A JSON Pointer into the descriptor. */
  readonly pointer: string;
  /** In plain words, such as "new required argument". */
  readonly summary: string;
  /** Cosmetic: whitespace, order, or something that the contract hash leaves out. */
  readonly impact: 'cosmetic' | 'structural';
  readonly risk: Risk;
  readonly before?: Json;
  readonly after?: Json;
  /** Present when prose changed. */
  readonly words?: readonly Segment[];
}

/** One place in both descriptors. */
export interface Place {
  readonly pointer: string;
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

export function pointerTo(parent: string, key: string | number): string {
  return `${parent}/${String(key).replace(/[~/]/g, (sign) => (sign === '~' ? '~0' : '~1'))}`;
}

export function member(value: Json | undefined, key: string): Json | undefined {
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function inside({ pointer, before, after }: Place, key: string): Place {
  return { pointer: pointerTo(pointer, key), before: member(before, key), after: member(after, key) };
}

/** Stops at the first difference, so that a walk which asks at every level stays cheap. */
export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => isSame(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isSame(a[key], member(b, key)));
}

/** The members that differ; none unless both sides are objects. */
export function differingMembers(place: Place): [key: string, place: Place][] {
  if (!bothObjects(place)) return [];
  return [...new Set([...Object.keys(place.after), ...Object.keys(place.before)])]
    .filter((key) => !isSame(member(place.before, key), member(place.after, key)))
    .map((key) => [key, inside(place, key)]);
}

export function bothObjects(place: Place): place is Place & { before: JsonObject; after: JsonObject } {
  return isJsonObject(place.before) && isJsonObject(place.after);
}

/** The items of one list that another lacks. */
export function itemsOnlyIn(items: readonly Json[], others: readonly Json[]): Json[] {
  const known = new Set(others.map(canonicalJson));
  return items.filter((item) => !known.has(canonicalJson(item)));
}

export function change({ pointer, before, after }: Place, summary: string, risk: Risk): FieldChange {
  return { pointer, before, after, summary, risk, impact: risk === RISK.none ? 'cosmetic' : 'structural' };
}

export function verbFor({ before, after }: Place): string {
  return before === undefined ? 'added' : after === undefined ? 'removed' : 'changed';
}

/** A change of prose, word by word. */
export function textChange(place: Place, label: string, risk: Risk): FieldChange {
  const { before = '', after = '' } = place;
  const summary = `${label} ${verbFor(place)}`;
  if (typeof before !== 'string' || typeof after !== 'string') return change(place, summary, risk);
  const words = diffWords(before, after);
  // Not \s: it takes in invisible characters, which are never cosmetic.
  const squeeze = (text: string) => ` ${text} `.replace(/[ \t\r\n]+/g, ' ');
  if (squeeze(before) === squeeze(after)) {
    return { ...change(place, `${summary}, whitespace only`, RISK.none), words };
  }
  const addsNothing = words.every(({ kind }) => kind !== 'added');
  return { ...change(place, summary, addsNothing && risk > RISK.medium ? RISK.medium : risk), words };
}

/** For values whose meaning we don't know: each differing leaf, by its key. */
export function valueChanges(place: Place, label: string, risk: Risk): FieldChange[] {
  if (bothObjects(place)) {
    return differingMembers(place).flatMap(([key, inner]) => valueChanges(inner, key, risk));
  }
  return [change(place, `${label} ${verbFor(place)}`, risk)];
}
