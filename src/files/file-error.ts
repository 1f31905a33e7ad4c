import { getSystemErrorMap } from 'node:util';
import { DriftgateError, messageOf } from '../base/error.js';

/** Such as `ENOENT`, of a system error or of the DriftgateError that wraps one. */
export function systemCodeOf(caught: unknown): string | undefined {
  const error = caught instanceof DriftgateError ? caught.cause : caught;
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Names the file that the user knows, where the system's own message would name a call or a temporary file. */
export function fileError(path: string, action: 'read' | 'write', cause: unknown): DriftgateError {
  const { errno } = cause as NodeJS.ErrnoException;
  const reason =
    systemCodeOf(cause) === 'EISDIR'
      ? 'it is a folder'
      : ((errno && getSystemErrorMap().get(errno)?.[1]) ?? messageOf(cause));
  const code = action === 'read' ? 'input' : 'unavailable';
  return new DriftgateError(code, `${path}: can't ${action}: ${reason}`, { cause });
}

/** Runs a reader, and puts the name of its source before what it refuses. */
export function within<T>(source: string, read: () => T): T {
  try {
    return read();
  } catch (caught) {
    if (!(caught instanceof DriftgateError)) throw caught;
    throw new DriftgateError(caught.code, `${source}: ${caught.message}`, { cause: caught });
  }
}
