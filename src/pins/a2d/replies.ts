import { z } from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js';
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
});

const names = z.array(z.string()).default([]);
const verdictSchema = z.object({ kept: names, blocked: names });

/** A²D puts a reply's content under `payload`, or beside the version. */
function open(body: Buffer, source: string, keys: string[]): { content: JsonObject; version?: Json } {
  const reply = within(source, () => parseJson(body));
  if (!isJsonObject(reply)) throw invalid(source, [], 'must be a JSON object');
  const places = [reply.payload, reply].filter(isJsonObject);
  const content = places.find((place) => keys.some((key) => key in place)) ?? reply;
  return { content, version: reply.assetVersion };
}

export function parseSpec(body: Buffer): PinSet {
  const source = 'a malformed spec';
  const { content, version } = open(body, source, ['tools']);
  const named = typeof version === 'string' || typeof version === 'number' ? String(version) : 'unknown';
  return new PinSet(validate(approvalsSchema, content, source), named.slice(0, MAX_VERSION_LENGTH));
}

/** The names that the PDP keeps and doesn't also block. */
export function parseVerdict(body: Buffer): Set<string> {
  const source = 'a malformed verdict';
  const { kept, blocked } = validate(verdictSchema, open(body, source, ['kept', 'blocked']).content, source);
  const allowed = new Set(kept);
  for (const name of blocked) allowed.delete(name);
  return allowed;
}
