import { isUtf8 } from 'node:buffer';
import { fileURLToPath } from 'node:url';
import protobuf from 'protobufjs';
import { DriftgateError } from '../../base/error.js';
import type { Decision, Detail, Verdict } from '../../mandate/result.js';

export const PROTO_FILE = fileURLToPath(
  new URL('../../../proto/driftgate/mandate/v1/mandate.proto', import.meta.url),
);
export const PACKAGE = 'driftgate.mandate.v1';

/** As for JSON: room for the longest session, but not for a body of empty messages. */
const MAX_FIELDS = 1_500_000;

class RequestReader extends protobuf.BufferReader {
  /** So that `decodeRequest` can see what was skipped. */
  override discardUnknown = false;
  #fields = 0;

  /** Bytes that are not UTF-8 stay bytes, which validation then refuses under the field's name. */
  override stringVerify(): string {
    const start = this.pos;
    const text = this.string();
    if (!text.includes('\ufffd')) return text;
    this.pos = start;
    const bytes = this.bytes();
    return isUtf8(bytes) ? text : (bytes as unknown as string);
  }

  override tag(): number {
    if (++this.#fields > MAX_FIELDS) throw new DriftgateError('limit', 'the message has too many fields');
    return super.tag();
  }
}

/** google.protobuf.Value, under the names that protobufjs gives its fields. */
interface Value {
  numberValue?: number;
  stringValue?: string;
  listValue?: { values: Value[] };
  structValue?: { fields: Record<string, Value> };
}

interface RequestMessage extends protobuf.Message {
  mandate?: { allowed_intents?: { $unknowns?: unknown[] } | null } | null;
}

interface DecodedRequest {
  mandate?: { allowed_intents?: { values: Value[] } | unknown[] };
}

/** The tool's arguments, with unset fields left out. An integer past 2^53-1 stays past it. */
export function decodeRequest(type: protobuf.Type, bytes: Buffer): unknown {
  let request: DecodedRequest;
  try {
    const message: RequestMessage = type.decode(new RequestReader(bytes));
    // Bytes of another type would be skipped, and leave an empty list, which allows any intent.
    if (message.mandate?.allowed_intents?.$unknowns) {
      throw new DriftgateError('input', 'mandate.allowed_intents must be a google.protobuf.ListValue');
    }
    request = type.toObject(message, { longs: Number, arrays: true });
  } catch (cause) {
    if (cause instanceof DriftgateError) throw cause;
    throw new DriftgateError('input', `the bytes are not a ${type.name}`, { cause });
  }
  const intents = request.mandate?.allowed_intents as { values: Value[] } | undefined;
  if (request.mandate && intents) {
    request.mandate.allowed_intents = intents.values.map((value) => Object.values(value)[0] as unknown);
  }
  return request;
}

function valueOf(plain: NonNullable<Detail['limit']>): Value {
  if (typeof plain === 'number') return { numberValue: plain };
  if (typeof plain === 'string') return { stringValue: plain };
  if (!('valid_from' in plain)) return { listValue: { values: plain.map(valueOf) } };
  return {
    structValue: {
      fields: { valid_from: valueOf(plain.valid_from), valid_until: valueOf(plain.valid_until) },
    },
  };
}

/** A decision or a result, with its detail in the form that the proto wants. */
export function withProtoDetail(decision: Verdict | Decision): object {
  if (!decision.detail) return decision;
  const { limit, value } = decision.detail;
  return {
    ...decision,
    detail: { limit: limit === undefined ? undefined : valueOf(limit), value: valueOf(value) },
  };
}
