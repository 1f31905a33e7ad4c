import type { Context } from '../context.js';
import type { Refusal } from '../refusal.js';
import type { Inspector } from './inspector.js';

/** What becomes of a chunk in `enforce`. Undefined: it is all part of an unfinished message. */
export type Step =
  | undefined
  | {
      /** Stands for this chunk and those held before it. */
      output(): Buffer;
      readonly isChanged: boolean;
      /** The start of a next message is held back. */
      readonly isPartial?: boolean;
    };

/** Reads one reply body of a certain type. Its methods throw a DriftgateError when it can't go on. */
export interface BodyReader {
  /** Bytes were taken that no step has accounted for. */
  readonly isHolding: boolean;
  read(chunk: Buffer, isLast: boolean): Promise<Step>;
  /** What takes the place of the unread rest, with an error for whoever waits. */
  failure(refusal: Refusal): Buffer;
  close(): void;
}

/** What a reader needs from the reply that it reads. */
export interface ReplyState {
  readonly context: Context;
  readonly inspector: Inspector;
  readonly isEnforcing: boolean;
  /** The step under way holds a refusal of ours, which is due in every mode. */
  carriesRefusal: boolean;
  /** In `enforce`, waits for the messages' replacement. In the other modes they are judged on the side. */
  judged(verdict: Promise<Buffer | undefined> | undefined): Promise<Buffer | undefined> | undefined;
}
