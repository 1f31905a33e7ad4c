import { z } from 'zod';

const name = z.string().min(1);

const pointer = z
  .string()
  .regex(/^(\/([^~/]|~[01])*)+$/, 'must be a JSON Pointer into the arguments, such as /amount');

function field<Value extends z.ZodType>(value: Value, expected: string) {
  return z.union([pointer, z.strictObject({ value })], {
    error: `must be a JSON Pointer into the arguments, such as /amount, or { value: ${expected} }`,
  });
}

const textField = field(name, 'TEXT');

const toolMapping = z
  .strictObject({
    amount_minor: field(z.int().nonnegative(), 'INTEGER').optional(),
    amount_major: field(
      z.union([z.number().nonnegative(), z.string().regex(/^\d+(\.\d+)?$/)]),
      'DECIMAL',
    ).optional(),
    currency: textField.optional(),
    /** How the tool spells currency codes. */
    currency_case: z.enum(['upper', 'lower']).default('upper'),
    payee_id: textField,
    audience: textField,
    intent: textField,
    pass: z.array(pointer).default([]),
    record: z.array(pointer).default([]),
  })
  .superRefine((mapping, context) => {
    const hasAmount = mapping.amount_minor !== undefined || mapping.amount_major !== undefined;
    const refuse = (key: string, message: string) =>
      context.addIssue({ code: 'custom', path: [key], message });
    if (mapping.amount_minor !== undefined && mapping.amount_major !== undefined) {
      refuse('amount_major', 'give amount_minor or amount_major, not both');
    }
    if (hasAmount && mapping.currency === undefined) {
      refuse('currency', 'an amount needs a currency; for a tool that takes none, write { value: EUR }');
    }
    if (!hasAmount && mapping.currency !== undefined) {
      refuse('amount_minor', 'a currency needs an amount; leave out both to only count the calls');
    }
  });

const caller = z.union(
  [
    z.strictObject({ jwtClaim: name }),
    z.strictObject({ peerIdentity: z.literal(true) }),
    z.strictObject({ fixed: name }),
  ],
  { error: 'must be one of { jwtClaim: CLAIM }, { peerIdentity: true } and { fixed: NAME }' },
);

const gateKeys = {
  mode: z.enum(['enforce', 'shadow']).optional(),
  caller: caller.optional(),
  tools: z.record(z.string(), toolMapping).optional(),
  exempt: z.array(z.string()).optional(),
  /** What an x402 payment is judged as, since it names neither. */
  x402: z.strictObject({ audience: name.optional(), intent: name.optional() }).optional(),
};

/** The `mandates` key of an asset. Each key replaces the top level's; `false` turns the gate off. */
export const assetMandatesSchema = z.union([z.literal(false), z.strictObject(gateKeys)]);

/** The top-level `mandates` key. */
export const mandatesSchema = z.strictObject({
  ...gateKeys,
  store: z
    .string()
    .regex(/^(sqlite$|postgres$|postgres(ql)?:\/\/)/, 'must be sqlite, postgres or a postgres:// URL')
    .refine(
      (store) => !/^[^/]*\/\/[^/:]*:.*@|[?&]password=/.test(store),
      'holds a password: put the URL in an environment variable, and name that in storeEnv',
    )
    .optional(),
  /** The environment variable that holds a postgres:// URL. It overrides `store`. */
  storeEnv: name.optional(),
  /** The Ed25519 key that signs checkpoints. By default it is made in `stateDir`. */
  signingKeyFile: name.optional(),
});

export type MandatesConfig = z.output<typeof mandatesSchema>;
export type AssetMandatesConfig = z.output<typeof assetMandatesSchema>;
export type ToolMapping = z.output<typeof toolMapping>;
export type CallerSource = z.output<typeof caller>;

/** One asset's in-line gate. */
export interface MandatePolicy {
  readonly mode: 'enforce' | 'shadow';
  readonly caller: CallerSource;
  readonly tools: ReadonlyMap<string, ToolMapping>;
  readonly exempt: ReadonlySet<string>;
  readonly x402: { readonly audience: string; readonly intent: string };
}

/** Undefined when the asset has no in-line gate. */
export function mandatePolicyOf(
  top: MandatesConfig | undefined,
  own?: AssetMandatesConfig,
): MandatePolicy | undefined {
  if (own === false || (!top && !own)) return undefined;
  return {
    mode: own?.mode ?? top?.mode ?? 'enforce',
    caller: own?.caller ?? top?.caller ?? { jwtClaim: 'sub' },
    tools: new Map(Object.entries(own?.tools ?? top?.tools ?? {})),
    exempt: new Set(own?.exempt ?? top?.exempt),
    x402: { audience: 'x402', intent: 'x402', ...(own?.x402 ?? top?.x402) },
  };
}
