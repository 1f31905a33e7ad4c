import { DriftgateError } from '../../base/error.js';

export const MAX_NAME_LENGTH = 200;

/** Asset ids and the names of tokens appear in URLs and in history, where no two may look alike. */
export function checkName(name: string, what: string): string {
  if (name.length <= MAX_NAME_LENGTH && /^\w[\w.:@/-]*$/.test(name)) return name;
  throw new DriftgateError(
    'input',
    `${what} is up to ${MAX_NAME_LENGTH} ASCII letters, digits and _ . : @ / -, and begins with a letter, a digit or _`,
  );
}

/** Bad input that HTTP answers with 404. */
export class NotFoundError extends DriftgateError {
  constructor(what: string) {
    super('input', `there is no ${what}`);
  }
}
