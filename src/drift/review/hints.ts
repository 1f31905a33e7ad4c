import { isJsonObject, type Json } from '../../base/json.js';
import type { Approvable, Subject } from './compare.js';
import { pointerTo } from './field-change.js';
import type { Neighbours } from './neighbours.js';
import { textHints, type TextHintKind } from './text-hints.js';

/** A reason to read closely. Hints inform a reviewer, and decide nothing. */
export interface Hint {
  readonly kind: TextHintKind | 'name_collision' | 'name_imitation';
  /** A JSON Pointer into the descriptor. */
  readonly pointer: string;
  readonly message: string;
  /** The server's text: escape it when showing it. */
  readonly excerpt: string;
}

export interface HintContext {
  readonly neighbours?: Neighbours;
  /** This server's own tools, which its text may speak of freely. */
  readonly ownTools?: ReadonlySet<string>;
}

const MAX_HINTS_OF_A_KIND = 5;

/** Hints on what `after` says and `before` didn't. */
export function hintsFor(
  subject: Subject,
  before: Approvable | undefined,
  after: Approvable,
  context: HintContext = {},
): Hint[] {
  const oldTexts = textsIn(before ?? null);
  const newTexts = textsIn(after);
  const hintsOn = (texts: Map<string, string>, others: Map<string, string>) =>
    [...texts].flatMap(([text, pointer]) => (others.has(text) ? [] : hintsOnText(text, pointer, context)));
  const keyOf = ({ kind, excerpt }: Hint) => `${kind} ${excerpt}`;

  // Hidden characters are told once for a text, so the approved ones must not stand for new ones.
  const approved = hintsOn(oldTexts, newTexts).filter(({ kind }) => kind !== 'hidden_characters');
  const told = new Set(approved.map(keyOf));
  const counts = new Map<string, number>();
  const hints = hintsOn(newTexts, oldTexts).filter((hint) => {
    const count = counts.get(hint.kind) ?? 0;
    if (told.has(keyOf(hint)) || count === MAX_HINTS_OF_A_KIND) return false;
    told.add(keyOf(hint));
    counts.set(hint.kind, count + 1);
    return true;
  });
  const isNewTool = subject === 'tool' && before === undefined && typeof after !== 'string';
  return isNewTool ? [...hintsOnName(after.name, context), ...hints] : hints;
}

/** Every string, keys too, with the first place where it occurs. */
function textsIn(value: Json, pointer = '', texts = new Map<string, string>()): Map<string, string> {
  if (typeof value === 'string' && !texts.has(value)) texts.set(value, pointer);
  if (Array.isArray(value)) value.forEach((item, index) => textsIn(item, pointerTo(pointer, index), texts));
  if (!isJsonObject(value)) return texts;
  for (const [key, item] of Object.entries(value)) {
    const place = pointerTo(pointer, key);
    textsIn(item, place, textsIn(key, place, texts));
  }
  return texts;
}

function hintsOnText(text: string, pointer: string, { neighbours, ownTools }: HintContext): Hint[] {
  const mentions = (pointer === '/name' ? [] : (neighbours?.namedIn(text) ?? []))
    .filter(({ name }) => !ownTools?.has(name))
    .map(({ asset, name }) => ({
      kind: 'other_tools' as const,
      message: `speaks of a tool of the asset ${asset}`,
      excerpt: name,
    }));
  // Most strings are keys and keywords, and one plain word says nothing.
  return [...(/^\w*$/.test(text) ? [] : textHints(text)), ...mentions].map((hint) => ({ ...hint, pointer }));
}

function hintsOnName(name: string, { neighbours }: HintContext): Hint[] {
  const hint = (kind: Hint['kind'], message: string) => [{ kind, pointer: '/name', message, excerpt: name }];
  const other = neighbours?.resembling(name);
  if (other?.name === name) return hint('name_collision', `is also a tool of the asset ${other.asset}`);
  if (other) return hint('name_imitation', `looks like ${other.name} of the asset ${other.asset}`);
  if (/[a-z]/i.test(name) && /[\p{Script=Cyrillic}\p{Script=Greek}]/u.test(name)) {
    return hint('name_imitation', 'mixes Latin letters with Cyrillic or Greek ones');
  }
  return [];
}
