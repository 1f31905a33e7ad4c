import { DriftgateError } from '../base/error.js';
import { isJsonObject, type Json } from '../base/json.js';
import type { Listing } from '../drift/review/compare.js';
import { descriptorList } from './descriptor-list.js';
import { describeError } from './transport.js';

/** `{"tools":[…]}`, a JSON-RPC reply that holds it, or a bare array. It says nothing of what it doesn't hold. */
export function savedList(value: Json): Listing {
  if (Array.isArray(value)) return { tools: descriptorList(value, '') };
  if (isJsonObject(value) && value.tools !== undefined && value.result !== undefined) {
    throw new DriftgateError('input', 'it has both "tools" and "result"; keep one');
  }
  if (isJsonObject(value) && isJsonObject(value.error)) {
    throw new DriftgateError('input', `it is a saved ${describeError(value.error).slice(0, 300)}`);
  }
  const isReply = isJsonObject(value) && value.result !== undefined;
  const result = isReply ? value.result : value;
  if (!isJsonObject(result) || result.tools === undefined) {
    throw new DriftgateError(
      'input',
      'not a tool list: expected {"tools":[…]}, a JSON-RPC reply or an array',
    );
  }
  const tools = descriptorList(result.tools, isReply ? 'result.tools' : 'tools');
  return { tools, partial: (result.nextCursor ?? null) !== null };
}
