import type { JsonNode } from './json-scanner.js';

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: Buffer | string;
}

/** Applies edits that don't overlap, and keeps every other byte. */
export function splice(bytes: Buffer, edits: readonly Edit[]): Buffer {
  const pieces: Buffer[] = [];
  let at = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    pieces.push(bytes.subarray(at, start), typeof text === 'string' ? Buffer.from(text) : text);
    at = end;
  }
  pieces.push(bytes.subarray(at));
  return Buffer.concat(pieces);
}

/** A single piece is not copied. */
export function joined(pieces: readonly Buffer[]): Buffer {
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

export function replacing({ start, end }: JsonNode, text: Buffer | string): Edit {
  return { start, end, text };
}

/** Takes one member out of its object, with one of the commas beside it. */
export function removing(member: JsonNode, siblings: readonly JsonNode[]): Edit {
  const index = siblings.indexOf(member);
  const next = siblings[index + 1];
  return next
    ? { start: member.memberStart, end: next.memberStart, text: '' }
    : { start: siblings[index - 1]?.end ?? member.memberStart, end: member.end, text: '' };
}
