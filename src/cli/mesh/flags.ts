import { isIP } from 'node:net';
import type { z } from 'zod';
import { DriftgateError } from '../../base/error.js';
import { parseHostPort, type HostPort } from '../../config/address.js';
import { assetIdSchema, configSchema } from '../../config/schema.js';
import { within } from '../../files/file-error.js';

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

export function listenAddress(text: string): HostPort {
  const listen = within('--listen', () => parseHostPort(text));
  if (isIP(listen.host) === 0 && listen.host !== 'localhost') {
    throw badFlag('--listen', `Envoy listens on an IP address, not on the name "${listen.host}"`);
  }
  return listen;
}

/** Has the default and the range of the config's own key. */
export function maxMessageBytesOf({ maxMessageBytes }: CommonOptions): number {
  const limits = maxMessageBytes === undefined ? {} : { maxMessageBytes: Number(maxMessageBytes) };
  return checked('--max-message-bytes', configSchema, { limits }).limits.maxMessageBytes;
}
