import { isJsonObject, type Json } from '../base/json.js';
import { JsonNumber, type ExactJson } from './exact-json.js';
import { INVOKED_KIND, type RpcCall } from './request.js';

type Headers = ReadonlyMap<string, string>;

/**
 * The name of an `Mcp-*` header that says something other than the body. A router or server that trusts the
 * header would act on another call than the one that was checked.
 */
export function contradictingHeader(
  call: RpcCall,
  headers: Headers,
  inputSchemas: () => readonly (Json | undefined)[],
): string | undefined {
  const method = headers.get('mcp-method');
  if (method !== undefined && method !== call.method) return 'mcp-method';
  if (!INVOKED_KIND.has(call.method)) return undefined;

  const name = headers.get('mcp-name');
  if (name !== undefined && decoded(name) !== call.name) return 'mcp-name';
  for (const header of headers.keys()) {
    if (!header.startsWith('mcp-param-')) continue;
    const given = call.params().get('arguments');
    return inputSchemas()
      .map((schema) => contradictingParameter(schema, given, headers))
      .find(Boolean);
  }
  return undefined;
}

function contradictingParameter(
  schema: Json | undefined,
  value: ExactJson | undefined,
  headers: Headers,
): string | undefined {
  if (!isJsonObject(schema)) return undefined;
  const label = schema['x-mcp-header'];
  if (typeof label === 'string') {
    const header = `mcp-param-${label.toLowerCase()}`;
    const text = headers.get(header);
    if (text !== undefined && !mirrors(decoded(text), value)) return header;
  }
  return Object.entries(isJsonObject(schema.properties) ? schema.properties : {})
    .map(([key, inner]) =>
      contradictingParameter(inner, value instanceof Map ? value.get(key) : undefined, headers),
    )
    .find(Boolean);
}

function mirrors(text: string, value: ExactJson | undefined): boolean {
  if (value instanceof JsonNumber) return /^-?\d/.test(text) && Number(text) === Number(value.text);
  return (typeof value === 'string' || typeof value === 'boolean') && text === String(value);
}

function decoded(value: string): string {
  const base64 = /^=\?base64\?([A-Za-z0-9+/]*={0,2})\?=$/.exec(value)?.[1];
  return base64 === undefined ? value : Buffer.from(base64, 'base64').toString();
}
