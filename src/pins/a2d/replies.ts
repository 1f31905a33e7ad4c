import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../base/json.js';
import { isDescriptor, type Descriptor } from '../../drift/descriptor.js';
import { PinSet } from '../../drift/pin-set.js';
import { within } from '../../files/file-error.js';
import { invalid, validate } from '../../files/validate.js';
import { parseJson } from '../../mcp/parse-json.js';

const MAX_VERSION_LENGTH = 200;

const descriptors = z.array(z.custom<Descriptor>(isDescriptor, 'must be an object with a name'));

export const approvalsSchema = z.object({
  tools: descriptors,
  prompts: descriptors.nullish().transform((prompts) => prompts ?? undefined),
  instructions: z
    .union([z.array(z.string()), z.string()])
    .nullish()
    .transform((texts) => (typeof texts === 'string' ? [texts] : (texts ?? undefined))),
  optional: z.array(z.object({ subject: z.enum(['tool', 'prompt']), name: z.string() })).optional(),
});

const names = z
  .array(z.string())
  .nullish()
  .transform((list) => list ?? []);
const verdictSchema = z.object({ kept: names, blocked: names });

/** A²D puts a reply's content under `payload`, or beside the version. */
function open(body: Buffer, source: string): { reply: JsonObject; payload: JsonObject } {
  const reply = within(source, () => parseJson(body));
  if (!isJsonObject(reply)) throw invalid(source, [], 'must be a JSON object');
  return { reply, payload: isJsonObject(reply.payload) ? reply.payload : {} };
}

export function parseSpec(body: Buffer): PinSet {
  const source = 'a malformed spec';
  const { reply, payload } = open(body, source);
  const { assetVersion: version } = reply;
  const named = typeof version === 'string' || typeof version === 'number' ? String(version) : 'unknown';
  const approvals = validate(approvalsSchema, { ...reply, ...payload }, source);
  return new PinSet(approvals, named.slice(0, MAX_VERSION_LENGTH));
}

/** The names that the PDP keeps and doesn't also block. */
export function parseVerdict(body: Buffer): Set<string> {
  const source = 'a malformed verdict';
  const verdicts = Object.values(open(body, source)).map((place) => validate(verdictSchema, place, source));
  const blocked = new Set(verdicts.flatMap((verdict) => verdict.blocked));
  return new Set(verdicts.flatMap(({ kept }) => kept).filter((name) => !blocked.has(name)));
}
