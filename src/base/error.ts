/**
 * - `input`: a file, argument or request is wrong, and its author can fix it.
 * - `limit`: input is past a stated limit of size or nesting.
 * - `conflict`: the state changed since the caller read it.
 * - `unavailable`: a server, store, port or program that we need can't be used.
 */
export type ErrorCode = 'input' | 'limit' | 'conflict' | 'unavailable';

/** A failure that we foresaw. Its message is complete, and is shown without a stack. */
export class DriftgateError extends Error {
  override readonly name = 'DriftgateError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(caught: unknown): string {
  return typeof caught === 'object' && caught !== null && 'message' in caught
    ? String(caught.message)
    : String(caught);
}
