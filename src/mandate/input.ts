import { z } from 'zod';
import {
  actionFields,
  mandateFields,
  mustBe,
  OBJECT,
  toFirstWrongItem,
  validate,
  windowInOrder,
} from './fields.js';
import type { Action } from './rules.js';

export const MAX_ACTIONS = 100_000;

/** The authority that a person granted. */
export interface Mandate {
  readonly payee_id: string;
  readonly audience: string;
  /** The most that one action may pay, in minor units. */
  readonly max_amount_minor: number;
  readonly currency: string;
  /** Unix seconds; both ends are inside the window. */
  readonly valid_from: number;
  readonly valid_until: number;
  /** Empty means any intent. */
  readonly allowed_intents: readonly string[];
}

export interface CheckInput {
  readonly mandate: Mandate;
  readonly action: Action;
}

export interface SessionInput {
  readonly mandate: Mandate;
  readonly actions: readonly Action[];
}

const mandate = z.object(mandateFields, OBJECT).check(windowInOrder).describe('What a person authorised.');
const action = z.object(actionFields, OBJECT).describe('A proposed payment.');

const actions = toFirstWrongItem(
  z.array(action, mustBe('a list')).max(MAX_ACTIONS, `must hold at most ${MAX_ACTIONS} actions`),
).describe('Proposed payments, in order.');

export const checkInputSchema = z.compile(z.object({ mandate, action }, OBJECT));
export const sessionInputSchema = z.compile(z.object({ mandate, actions }, OBJECT));

export function readCheckInput(input: unknown): CheckInput {
  return validate(checkInputSchema, input);
}

export function readSessionInput(input: unknown): SessionInput {
  return validate(sessionInputSchema, input);
}
