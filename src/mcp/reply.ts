import { foldKey } from './fold-key.js';
import type { JsonNode } from './json-scanner.js';
import { isNothing, membersLike } from './message.js';

export type Subject = 'tool' | 'prompt' | 'instructions';

const SUBJECTS: ReadonlyMap<string, Subject> = new Map([
  ['tools', 'tool'],
  ['prompts', 'prompt'],
  ['instructions', 'instructions'],
]);

/** The requests whose honest reply holds something pinned. */
export const SUBJECT_ASKED_FOR: ReadonlyMap<string, Subject> = new Map([
  ['tools/list', 'tool'],
  ['prompts/list', 'prompt'],
  ['initialize', 'instructions'],
  ['server/discover', 'instructions'],
]);

/** A member of a result that holds pinned text. */
export interface Guarded {
  readonly subject: Subject;
  readonly member: JsonNode;
  readonly result: JsonNode;
  readonly message: JsonNode;
}

export function subjectOf(member: JsonNode): Subject | undefined {
  return SUBJECTS.get(foldKey(member.key ?? ''));
}

/** Goes by shape alone, in any spelling: clients take a reply on any stream, and some under any id. */
export function guardedIn(bytes: Buffer, message: JsonNode): Guarded[] {
  const guarded: Guarded[] = [];
  for (const result of membersLike(message, 'result')) {
    for (const member of result.children ?? []) {
      const subject = subjectOf(member);
      if (subject && !isNothing(bytes, member)) guarded.push({ subject, member, result, message });
    }
  }
  return guarded;
}
