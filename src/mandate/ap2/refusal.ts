import type { z } from 'zod';
import { InvalidInputError, validate } from '../fields.js';

/** Why a chain is not valid, in one word. */
export type ChainRule =
  | 'format'
  | 'signature'
  | 'disclosure'
  | 'binding'
  | 'withheld'
  | 'constraint'
  | 'audience'
  | 'nonce'
  | 'checkout'
  | 'window'
  | 'amount'
  | 'payee'
  | 'currency'
  | 'budget'
  | 'instrument'
  | 'preset';

/** Ends verification from any depth. `verifyChain` hands it to its caller as a value. */
export class Refusal extends Error {
  constructor(
    readonly rule: ChainRule,
    message: string,
  ) {
    super(message);
  }
}

/** The value as the schema reads it. `what` begins the refusal's message. */
export function demand<T>(schema: z.ZodType<T>, value: unknown, rule: ChainRule, what: string): T {
  try {
    return validate(schema, value, 'it');
  } catch (caught) {
    throw caught instanceof InvalidInputError ? new Refusal(rule, `${what}: ${caught.message}`) : caught;
  }
}

/** Signed text inside a message. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value ?? null);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}
