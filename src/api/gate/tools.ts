import { z } from 'zod';
import { checkInputSchema, MAX_ACTIONS, sessionInputSchema } from '../../mandate/input.js';
import type { CheckResult, Explanation, SessionResult } from '../../mandate/result.js';
import { RULES } from '../../mandate/rules.js';

/** The three operations, as one interface sees them. */
export interface Gate {
  check(input: unknown): CheckResult;
  session(input: unknown): SessionResult;
  explain(): Explanation;
}

export interface GateTool {
  readonly operation: keyof Gate;
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly inputSchema: ObjectSchema;
  readonly outputSchema: ObjectSchema;
}

type ObjectSchema = { type: 'object' } & Record<string, unknown>;

const count = z.int().min(0);
const rule = z.enum(RULES);

const verdictFields = {
  verdict: z.enum(['ALLOW', 'DENY']),
  rule: z.enum([...RULES, '-']).describe('The first rule that failed, or "-".'),
  detail: z
    .object({
      limit: z
        .union([count, z.string(), z.array(z.string()), z.object({ valid_from: count, valid_until: count })])
        .optional()
        .describe(
          'What the mandate allows. A session gives a long one only with the first denial by its rule.',
        ),
      value: z.union([count, z.string()]).describe('What the action asked for.'),
    })
    .optional()
    .describe('Present on a DENY.'),
};

const report = z.object({
  submitted: count,
  allowed: count,
  denied: count,
  breach_by_rule: z.partialRecord(rule, count).describe('Denials by rule; only the rules that fired.'),
  fingerprint: z.string().describe("16 hex digits over the decisions and the mandate's cap."),
  chain: z.string().describe('64 hex digits: a hash chain over the whole mandate and every decision.'),
});

/** As schemas of input, which leave room for further fields. */
function jsonSchemaOf(schema: z.ZodObject): ObjectSchema {
  const converted = z.toJSONSchema(schema, { io: 'input' });
  // The default dialect of MCP and of OpenAPI 3.1; clients that know only draft 7 stumble over its name.
  delete converted.$schema;
  return { ...converted, type: 'object' };
}

/** What MCP lists, and what the OpenAPI document is made from. */
export const TOOLS: readonly GateTool[] = [
  {
    operation: 'check',
    name: 'drift_check',
    title: 'Judge one payment',
    description:
      'Says whether a mandate allows one proposed payment. Ask before paying, and pay only on ALLOW. ' +
      'A DENY names the first rule that failed, with the limit and the offending value. ' +
      'It executes nothing, remembers nothing, and takes the mandate as given, without verifying a signature.',
    inputSchema: jsonSchemaOf(checkInputSchema),
    outputSchema: jsonSchemaOf(z.object({ ...verdictFields, report })),
  },
  {
    operation: 'session',
    name: 'drift_session',
    title: 'Judge a list of payments',
    description:
      `Gives a verdict for each of up to ${MAX_ACTIONS} proposed payments under one mandate, and hashes ` +
      'by which a saved copy can be checked later. The cap holds for each payment: amounts are not added up.',
    inputSchema: jsonSchemaOf(sessionInputSchema),
    outputSchema: jsonSchemaOf(
      z.object({ decisions: z.array(z.object({ ...verdictFields, at: count })), report }),
    ),
  },
  {
    operation: 'explain',
    name: 'drift_explain',
    title: 'List the mandate rules',
    description: 'Lists the six rules in the order in which they are tried, and when each one denies.',
    inputSchema: jsonSchemaOf(z.object({})),
    outputSchema: jsonSchemaOf(
      z.object({
        order_matters: z.literal(true),
        rules: z.array(z.object({ n: count, rule, why: z.string() })),
        default: z.literal('DENY'),
        principle: z.string(),
      }),
    ),
  },
];
