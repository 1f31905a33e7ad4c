// The package's index loads twenty modules, and start-up is most of a small diff.
import { diffArrays } from 'diff/lib/diff/array.js';

export interface Segment {
  readonly kind: 'same' | 'removed' | 'added';
  readonly text: string;
}

// Myers' algorithm costs tokens × edits, and the server chooses both.
const MAX_TOKENS = 20_000;
const MAX_EDITS = 400;

const WORDS = /[\p{L}\p{N}\p{M}_]{1,200}|\s{1,200}|./gsu;
const LINES = /[^\n]*\n|[^\n]+$/g;

/**
 * Without the added segments the result spells `before`, and without the removed ones `after`.
 * Texts too long or too unlike for words are compared by line, and past that replaced whole.
 */
export function diffWords(before: string, after: string): Segment[] {
  const edits = before && after ? (diffBy(WORDS, before, after) ?? diffBy(LINES, before, after)) : undefined;
  return joinEdits(
    edits ?? [
      { kind: 'removed', text: before },
      { kind: 'added', text: after },
    ],
  );
}

function tokensOf(pattern: RegExp, text: string): string[] | undefined {
  const tokens = [];
  for (const [token] of text.matchAll(pattern)) if (tokens.push(token) > MAX_TOKENS) return undefined;
  return tokens;
}

function diffBy(pattern: RegExp, before: string, after: string): Segment[] | undefined {
  const [old, current] = [tokensOf(pattern, before), tokensOf(pattern, after)];
  if (!old || !current) return undefined;
  return diffArrays(old, current, { maxEditLength: MAX_EDITS })?.map(({ added, removed, value }) => ({
    kind: added ? 'added' : removed ? 'removed' : 'same',
    text: value.join(''),
  }));
}

/** Edits with only a space between them read better as one replaced phrase. */
function joinEdits(segments: Segment[]): Segment[] {
  const joined: Segment[] = [];
  let removed = '';
  let added = '';
  const flush = () => {
    if (removed) joined.push({ kind: 'removed', text: removed });
    if (added) joined.push({ kind: 'added', text: added });
    removed = added = '';
  };
  for (const [index, { kind, text }] of segments.entries()) {
    if (kind === 'same' && (text !== ' ' || index === 0 || index === segments.length - 1)) {
      flush();
      joined.push({ kind, text });
      continue;
    }
    if (kind !== 'added') removed += text;
    if (kind !== 'removed') added += text;
  }
  flush();
  return joined;
}
