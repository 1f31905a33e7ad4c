import { z } from 'zod';
import { CONTRACT_CHANGES } from '../drift/descriptor.js';
import { isHostPort } from './address.js';
import { gateSchema } from './gate.js';
import { assetMandatesSchema, mandatesSchema } from './mandates.js';
import { VARIABLE_NAME } from './secret.js';

const MIB = 2 ** 20;

/** A block of keys that all have defaults. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const block = z.strictObject(shape);
  return block.prefault({} as z.input<typeof block>);
}

const flag = (fallback: boolean, description: string) => z.boolean().default(fallback).describe(description);
const path = z.string().min(1);
const variable = z
  .string()
  .regex(VARIABLE_NAME, 'must be the name of an environment variable, not its value');
const hostPort = z.string().refine(isHostPort, 'must be HOST:PORT, such as 127.0.0.1:9005');

export const assetIdSchema = z
  .string()
  .regex(/^(?!\.+$)[!-~]{1,200}$/, 'an asset id is 1 to 200 visible ASCII characters, without spaces');

function isPlainHttpUrl(text: string): boolean {
  const url = URL.parse(text);
  return (
    url !== null && /^https?:$/.test(url.protocol) && !(url.username || url.password || /[?#]/.test(text))
  );
}

const a2d = z.strictObject({
  baseUrl: z
    .string()
    .refine(isPlainHttpUrl, 'must be an http or https URL without credentials, query or fragment')
    .optional()
    .describe("The registry's URL. Required, here or at the top level."),
  assetId: assetIdSchema.optional().describe("The registry's id. Under `assets`, the entry's id by default."),
  apiKeyEnv: variable.optional().describe('The variable that holds the bearer key. A2D_API_KEY by default.'),
  apiKeyFile: path.optional().describe('A file that holds the bearer key, instead. It may be rotated.'),
  pinPathPrefix: z
    .string()
    .regex(/^[^?#\s]*$/, 'must be a path, such as /a2d')
    .default('')
    .describe('Goes before every API path.'),
  refreshIntervalSec: z.number().min(1).max(86_400).default(300).describe('How often the spec is fetched.'),
  // Envoy waits 30 s for the filter, and would then fail the request without naming a cause.
  pdpTimeoutMs: z.int().min(1).max(20_000).default(250).describe('Bounds a whole call to the PDP.'),
});

const driftAction = z.enum(['strip', 'restore']);

const messageLimits = {
  maxMessageBytes: z
    .int()
    .min(1024)
    .max(256 * MIB)
    .default(32 * MIB)
    .describe('The largest message that is checked, after decompression.'),
  maxDepth: z.int().min(8).max(1000).default(128).describe('The deepest nesting of JSON that is checked.'),
};

const modeSchema = z.enum(['enforce', 'warn', 'observe']);

/** The keys that an asset may override. */
const policy = {
  mode: modeSchema.default('enforce').describe('What drift leads to: removal, a header, or evidence alone.'),
  lock: path.optional().describe('The lock file that holds the pins. Or set `a2d`.'),
  a2d: a2d.optional().describe('The registry that holds the pins. Or set `lock`.'),
  decision: section({
    source: z
      .enum(['cache', 'remote-pdp', 'hybrid'])
      .optional()
      .describe('Who decides. `hybrid` by default with `a2d`, and `cache` with a lock file.'),
    hybridSampleRate: z
      .number()
      .min(0)
      .max(1)
      .default(0.1)
      .describe('The share of lists that the PDP audits.'),
  }),
  enforce: section({
    onDrift: z
      .union([
        driftAction,
        z.strictObject(
          Object.fromEntries(CONTRACT_CHANGES.map((change) => [change, driftAction.optional()])),
        ),
      ])
      .default('strip')
      .describe('Remove a drifted tool, or send its approved descriptor; or a map of those by change class.'),
    allowAddedTools: flag(false, 'Let tools that are not pinned pass.'),
    allowRemovedTools: flag(true, 'Let a list pass that lacks a pinned tool.'),
    gateCalls: flag(true, 'Refuse calls of unpinned and quarantined tools.'),
  }),
  failOpen: section({
    onSpecUnavailable: flag(false, 'Let traffic pass unchecked while no pins were ever loaded.'),
    onPdpUnavailable: flag(
      true,
      'With `remote-pdp`, decide from the last known good pins when the PDP fails.',
    ),
  }),
  evidence: section({
    reportToA2d: flag(true, 'POST evidence to the registry.'),
    logLocally: flag(true, 'Log evidence as JSON lines.'),
  }),
  limits: section(messageLimits),
};

export const assetSchema = z.strictObject({
  ...policy,
  mandates: assetMandatesSchema.optional().describe("Keys that replace the top level's; or false."),
  routes: z
    .array(z.string().min(1))
    .default([])
    .describe("Prefixes of Envoy's `xds.route_name`, for platforms that can't name the asset in metadata."),
});

export const configSchema = z.strictObject({
  ...policy,
  limits: section({
    ...messageLimits,
    maxHeldBytes: z
      .int()
      .min(1024)
      .default(256 * MIB)
      .describe('The most that all open exchanges hold together.'),
    maxSpoolBytes: z
      .int()
      .min(4096)
      .default(64 * MIB)
      .describe('The most evidence that waits on disk for a registry.'),
  }),
  stateDir: path
    .default('.driftgate')
    .describe('Last known good pins, quarantine, evidence spool and SQLite.'),
  listen: section({
    extproc: z
      .string()
      .refine((text) => isHostPort(text) || /^unix:./.test(text), 'must be HOST:PORT or unix:PATH')
      .default('127.0.0.1:9002')
      .describe('For Envoy only: HOST:PORT or unix:PATH.'),
    grpc: hostPort.default('127.0.0.1:9003').describe('The mandate gate over gRPC.'),
    http: hostPort.default('127.0.0.1:9004').describe('The mandate gate over MCP and HTTP.'),
    admin: hostPort.default('127.0.0.1:9005').describe('Metrics, probes, status and the admin API.'),
  }),
  tls: section({
    extproc: z
      .strictObject({
        cert: path.describe('The PEM certificate chain.'),
        key: path.describe('The PEM private key.'),
        clientCa: path.optional().describe('With it, Envoy must show a certificate from this PEM authority.'),
      })
      .optional(),
  }),
  admin: section({
    tokenEnv: variable
      .optional()
      .describe('The variable with the admin token. DRIFTGATE_ADMIN_TOKEN by default.'),
    tokenFile: path.optional().describe('A file that holds the admin token, instead.'),
  }),
  gate: gateSchema.prefault({}).describe('Who may use the mandate gate on `listen.http` and `listen.grpc`.'),
  mandates: mandatesSchema.optional().describe('The in-line mandate gate. Off when absent.'),
  // Each entry is checked against `assetSchema` once it is merged with the top level.
  assets: z.record(z.string(), z.unknown()).default({}),
});

export type AssetKeys = z.output<typeof assetSchema>;
export type ConfigKeys = z.output<typeof configSchema>;

/** What editors check driftgate.yaml against. */
export function editorSchema(): unknown {
  const assets = z
    .record(assetIdSchema, assetSchema.nullable())
    .optional()
    .describe("Each asset's overrides of the top-level keys, by the id that its Envoy route names.");
  const whole = configSchema.extend({ assets }).meta({ title: 'driftgate.yaml' });
  return z.toJSONSchema(whole, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
}
