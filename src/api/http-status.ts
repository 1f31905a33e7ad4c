import type { FastifyError } from 'fastify';
import { DriftgateError, type ErrorCode } from '../base/error.js';

const STATUS: Record<ErrorCode, number> = { input: 400, limit: 413, conflict: 409, unavailable: 503 };

export function httpStatusOf(error: FastifyError | DriftgateError): number {
  return error instanceof DriftgateError ? STATUS[error.code] : (error.statusCode ?? 500);
}
