import type { FastifyRequest } from 'fastify';
import type { z } from 'zod';
import { within } from '../../files/file-error.js';
import { validate } from '../../files/validate.js';
import { parseJson } from '../../mcp/parse-json.js';
import { checkName } from '../data/names.js';

/** A caller who is unknown (401), or may not do this (403). */
export class AccessError extends Error {
  constructor(
    readonly statusCode: 401 | 403,
    message: string,
  ) {
    super(message);
  }
}

export function assetIdOf({ params }: FastifyRequest): string {
  return checkName((params as { asset: string }).asset, 'an asset id');
}

export function bytesOf({ body }: FastifyRequest): Buffer {
  return Buffer.isBuffer(body) ? body : Buffer.alloc(0);
}

export function bodyOf<Schema extends z.ZodType>(request: FastifyRequest, schema: Schema): z.output<Schema> {
  return validate(
    schema,
    within('body', () => parseJson(bytesOf(request))),
    'body',
  );
}
