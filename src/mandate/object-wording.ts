import type { z } from 'zod';
import { mustBe } from './fields.js';

/** Zod options for an object in signed input. They name a member that a strict object doesn't know. */
export const OBJECT = {
  error: (issue: z.core.$ZodRawIssue) =>
    issue.code === 'unrecognized_keys'
      ? `has the unknown member ${JSON.stringify(issue.keys[0]?.slice(0, 40))}`
      : mustBe('an object').error(issue),
};
