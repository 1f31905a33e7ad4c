import { setImmediate as nextTurn } from 'node:timers/promises';
import { DriftgateError } from '../../base/error.js';
import type { JsonObject } from '../../base/json.js';
import type { Finding } from '../../evidence/finding.js';
import { QUOTE } from '../../mcp/json-bytes.js';
import type { JsonNode } from '../../mcp/json-scanner.js';
import {
  idOf,
  isNothing,
  isPositional,
  memberOf,
  membersLike,
  messageOutliner,
  messagesOf,
} from '../../mcp/message.js';
import { parseNode } from '../../mcp/parse-json.js';
import { guardedIn, SUBJECT_ASKED_FOR, subjectOf, type Guarded, type Subject } from '../../mcp/reply.js';
import { removing, replacing, splice, type Edit } from '../../mcp/splice.js';
import type { Context } from '../context.js';
import type { Outcome } from '../judge/ruling.js';
import { rpcError, uncheckedBecause } from '../refusal.js';

/** In one body or event. Far above any real batch. */
const MAX_LISTS = 100;

const NO_CACHING = [
  ['ttlMs', '0'],
  ['cacheScope', '"private"'],
] as const;

/** Judges the JSON-RPC messages of one reply, whether they come as its body or as events. */
export class Inspector {
  /** The request's ids that no message has answered yet. */
  readonly awaited: Set<string>;
  /** A legacy stream carries all replies of its session, so a list on it is complete unless one was paged. */
  carriesAllReplies = false;
  private hasSeenPages = false;

  readonly outliner = messageOutliner('result', (member, bytes, depth) => {
    const subject = subjectOf(member);
    if (subject === undefined || subject === 'instructions') return undefined;
    return this.context.judge.recognise(subject, bytes, member.start, depth);
  });

  constructor(
    private readonly context: Context,
    private readonly onJudged: (findings: readonly Finding[]) => void,
  ) {
    this.awaited = new Set(context.ids);
  }

  /** Notes which requests the messages answer. A charge learns its outcome before the client does. */
  async account(bytes: Buffer, root: JsonNode): Promise<void> {
    if (this.awaited.size === 0) return;
    for (const message of messagesOf(bytes, root)) {
      const id = idOf(bytes, message);
      if (!isNothing(bytes, memberOf(message, 'method'))) continue;
      const read = () => {
        const parsed = parseNode(bytes, message);
        return parsed?.faithful ? (parsed.value as JsonObject) : {};
      };
      if (id === undefined) await this.context.watcher?.unaddressed(read);
      else if (this.awaited.delete(id)) await this.context.watcher?.reply(id, read);
    }
  }

  /** What is pinned in each message that holds any. Throws a DriftgateError if that can't be told. */
  find(bytes: Buffer, root: JsonNode): Guarded[][] {
    if (isPositional(bytes, root) && this.context.acceptsEvents) {
      throw new DriftgateError('input', 'a message or its result is an array');
    }
    const found = messagesOf(bytes, root)
      .map((message) => guardedIn(bytes, message))
      .filter((guarded) => guarded.length > 0);
    if (found.reduce((count, guarded) => count + guarded.length, 0) > MAX_LISTS) {
      throw new DriftgateError('limit', `it holds more than ${MAX_LISTS} lists`);
    }
    return found;
  }

  /** Undefined, at once, if nothing was found. Else the bytes to send instead, if they differ. */
  judge(bytes: Buffer, found: readonly Guarded[][]): Promise<Buffer | undefined> | undefined {
    return found.length > 0 ? this.rewrite(bytes, found) : undefined;
  }

  /** One message at a time, since a verdict can take many times the memory of its list. */
  private async rewrite(bytes: Buffer, found: readonly Guarded[][]): Promise<Buffer | undefined> {
    const edits: Edit[] = [];
    for (const guarded of found) {
      if (guarded !== found[0]) await nextTurn();
      for (const edit of await this.editsOf(bytes, guarded)) edits.push(edit);
    }
    return edits.length > 0 ? splice(bytes, edits) : undefined;
  }

  private async editsOf(bytes: Buffer, guarded: readonly Guarded[]): Promise<Edit[]> {
    const edits: Edit[] = [];
    for (const each of guarded) {
      const { message } = each;
      const { replacement, refusal, findings } = await this.outcomeOf(bytes, each, guarded);
      this.onJudged(findings);
      if (refusal)
        return [replacing(message, rpcError(idOf(bytes, message) ?? this.context.ids[0], refusal))];
      if (replacement === null) edits.push(removing(each.member, each.result.children ?? []));
      else if (replacement) edits.push(replacing(each.member, replacement));
    }
    if (edits.length === 0) return edits;
    // A cached copy of what we filtered would hide a later approval.
    for (const [key, value] of NO_CACHING) {
      for (const hint of membersLike(guarded[0]?.result, key)) edits.push(replacing(hint, value));
    }
    return edits;
  }

  private outcomeOf(bytes: Buffer, guarded: Guarded, all: readonly Guarded[]): Outcome | Promise<Outcome> {
    const { context } = this;
    const { subject, member, result } = guarded;
    try {
      // Parsers keep the first, keep the last, or merge the two.
      if (all.some((other) => other !== guarded && (other.subject === subject || other.result !== result))) {
        throw new DriftgateError('input', 'it has a duplicate key');
      }
      const route = `${context.method} ${context.path.replace(/\?.*/s, '')}`;
      const occasion = { isComplete: this.isComplete(bytes, subject, result), route, caller: context.caller };
      if (subject !== 'instructions') {
        return context.judge.list(subject, bytes.subarray(member.start, member.end), occasion);
      }
      const text = bytes[member.start] === QUOTE ? parseNode(bytes, member)?.value : undefined;
      return context.judge.instructions(text as string | undefined, occasion);
    } catch (caught) {
      const refusal = uncheckedBecause('reply', caught);
      context.report(refusal, context.isEnforcing);
      return { findings: [], refusal: context.isEnforcing ? refusal : undefined };
    }
  }

  /** The last page looks like a whole list, so only the request or the stream's history can tell. */
  private isComplete(bytes: Buffer, subject: Subject, result: JsonNode): boolean {
    this.hasSeenPages ||= !isNothing(bytes, memberOf(result, 'nextCursor'));
    if (this.hasSeenPages) return false;
    const asking = this.context.request.calls.filter(
      ({ method }) => SUBJECT_ASKED_FOR.get(method) === subject,
    );
    return asking.length > 0 ? asking.every(({ hasCursor }) => !hasCursor) : this.carriesAllReplies;
  }
}
