import { isUtf8 } from 'node:buffer';
import { DriftgateError } from '../base/error.js';
import { exactValue, refuseDuplicates, type ExactJson, type ExactObject } from './exact-json.js';
import { foldKey } from './fold-key.js';
import { OPEN_ARRAY } from './json-bytes.js';
import { outline, type JsonNode } from './json-scanner.js';
import {
  idOf,
  isNothing,
  isPositional,
  memberOf,
  membersLike,
  messageOutliner,
  messagesOf,
  stringAt,
} from './message.js';

/** Far above any real batch. */
const MAX_CALLS = 1000;

const MESSAGE_KEYS = ['jsonrpc', 'id', 'method', 'params'];
const PARAMS_KEYS = ['name', 'arguments', '_meta'];

/** The methods that run what a descriptor describes. */
export const INVOKED_KIND: ReadonlyMap<string, 'tool' | 'prompt'> = new Map([
  ['tools/call', 'tool'],
  ['prompts/get', 'prompt'],
]);

export const requestOutliner = messageOutliner('params');

/** A JSON-RPC request or notification. */
export interface RpcCall {
  /** As JSON text. A notification has none. */
  readonly id: string | undefined;
  readonly method: string;
  /** `params.name`. */
  readonly name: string | undefined;
  /** It asks for a later page of a list. */
  readonly hasCursor: boolean;
  /** Throws a DriftgateError on a duplicate key, or keys that differ only in case, at any depth. */
  params(): ExactObject;
}

export interface RpcRequest {
  /** False for JSON that has nothing to do with JSON-RPC. A client's responses are JSON-RPC without calls. */
  readonly isRpc: boolean;
  readonly isBatch: boolean;
  readonly calls: readonly RpcCall[];
  /** Why a server might read other calls than these. */
  readonly ambiguity?: string;
}

export const NOT_RPC: RpcRequest = { isRpc: false, isBatch: false, calls: [] };

/** Reads a body that `requestOutliner` has outlined. */
export function readRequest(bytes: Buffer, root: JsonNode): RpcRequest {
  const messages = messagesOf(bytes, root);
  const calling = messages.filter((message) => membersLike(message, 'method').length > 0);
  if (calling.length > MAX_CALLS) {
    throw new DriftgateError('limit', `the batch has more than ${MAX_CALLS} calls`);
  }
  const request = {
    isRpc: calling.length > 0 || messages.some((message) => memberOf(message, 'jsonrpc')),
    isBatch: bytes[root.start] === OPEN_ARRAY,
    calls: calling.map((message) => readCall(bytes, message)),
  };
  try {
    if (!isUtf8(bytes)) throw new DriftgateError('input', 'the body is not UTF-8');
    if (request.isBatch && isPositional(bytes, root))
      throw new DriftgateError('input', 'a message is an array');
    for (const message of calling) requireOneReading(bytes, message);
    return request;
  } catch (caught) {
    if (!(caught instanceof DriftgateError)) throw caught;
    return { ...request, ambiguity: caught.message };
  }
}

/** Undefined also if the params can be read in more than one way. */
export function paramOf(call: RpcCall, key: string): ExactJson | undefined {
  try {
    return call.params().get(key);
  } catch (caught) {
    if (caught instanceof DriftgateError) return undefined;
    throw caught;
  }
}

/** The same request, without a hold on its bytes. */
export function withoutParams(request: RpcRequest): RpcRequest {
  return { ...request, calls: request.calls.map((call) => ({ ...call, params: noParams })) };
}

function noParams(): ExactObject {
  return new Map();
}

function readCall(bytes: Buffer, message: JsonNode): RpcCall {
  const params = memberOf(message, 'params');
  return {
    id: idOf(bytes, message),
    method: stringAt(bytes, memberOf(message, 'method')) ?? '',
    name: stringAt(bytes, memberOf(params, 'name')),
    hasCursor: !isNothing(bytes, memberOf(params, 'cursor')),
    params() {
      if (!params?.children) return noParams();
      const text = bytes.subarray(params.start, params.end);
      // The whole body has passed the limit on depth.
      const whole = outline(text, Infinity, () => true);
      return exactValue(text, whole, foldKey) as ExactObject;
    },
  };
}

function requireOneReading(bytes: Buffer, message: JsonNode): void {
  const params = memberOf(message, 'params');
  requireExactKeys(message, MESSAGE_KEYS);
  const method = stringAt(bytes, memberOf(message, 'method'));
  if (method === undefined) throw new DriftgateError('input', 'the method is not a string');

  if (INVOKED_KIND.has(method)) {
    requireExactKeys(params, PARAMS_KEYS);
    if (stringAt(bytes, memberOf(params, 'name')) === undefined) {
      throw new DriftgateError('input', `${method} needs a string in params.name`);
    }
  } else if (/^(toolscall|promptsget)$/.test(foldKey(method).replace(/[^a-z]/g, ''))) {
    throw new DriftgateError('input', 'the method is an odd spelling of tools/call or prompts/get');
  }
}

function requireExactKeys(object: JsonNode | undefined, known: readonly string[]): void {
  const members = object?.children ?? [];
  refuseDuplicates(members, foldKey);
  for (const { key = '' } of members) {
    if (!known.includes(key) && known.includes(foldKey(key))) {
      throw new DriftgateError('input', `the key ${JSON.stringify(key)} must be written "${foldKey(key)}"`);
    }
  }
}
