import type { z } from 'zod';
import { DriftgateError } from '../../base/error.js';
import { assetIdSchema, configSchema } from '../../config/schema.js';

export interface CommonOptions {
  readonly maxMessageBytes?: string;
  readonly json?: boolean;
}

export function badFlag(flag: string, cause: string): DriftgateError {
  return new DriftgateError('input', `${flag}: ${cause}`);
}

export function checked<Value>(flag: string, schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (!result.success) throw badFlag(flag, result.error.issues.map(({ message }) => message).join('; '));
  return result.data;
}

export function assetId(flag: string, id: string): string {
  return checked(flag, assetIdSchema, id);
}

/** Has the default and the range of the config's own key. */
export function maxMessageBytesOf({ maxMessageBytes }: CommonOptions): number {
  const limits = maxMessageBytes === undefined ? {} : { maxMessageBytes: Number(maxMessageBytes) };
  return checked('--max-message-bytes', configSchema, { limits }).limits.maxMessageBytes;
}
