// The package's typed import. It loads no server code.
import type { CheckInput, SessionInput } from './input.js';
import type { CheckResult, SessionResult } from './result.js';
import * as stateless from './stateless.js';

/** Judges one action. A wrong field throws an InvalidInputError, and gets no verdict. */
export const check: (input: CheckInput) => CheckResult = stateless.check;

/** Judges up to 100,000 actions, each by itself: amounts are not added up. Throws as `check` does. */
export const session: (input: SessionInput) => SessionResult = stateless.session;

export { DriftgateError } from '../base/error.js';
export { InvalidInputError } from './fields.js';
export { MAX_ACTIONS, type CheckInput, type Mandate, type SessionInput } from './input.js';
export { replay, type KnownHashes, type Mismatch, type ReplayResult } from './replay.js';
export type { CheckResult, Decision, Detail, Explanation, Report, SessionResult, Verdict } from './result.js';
export { RULES, type Action, type Rule } from './rules.js';
export { explain } from './stateless.js';
