import { fileURLToPath } from 'node:url';
import type { ServiceDefinition } from '@grpc/grpc-js';
import protobuf from 'protobufjs';

export const PROTO_PATH = fileURLToPath(new URL('../../proto/ext_proc.proto', import.meta.url));

export const PROCESS_PATH = '/envoy.service.ext_proc.v3.ExternalProcessor/Process';

export const BodySendMode = { NONE: 0, STREAMED: 1, BUFFERED: 2 } as const;

export interface HeaderMap {
  readonly headers: readonly {
    readonly key: string;
    readonly value: string;
    readonly rawValue: Buffer | [];
  }[];
}

export interface Struct {
  readonly fields: Readonly<Record<string, StructValue>>;
}

export interface StructValue {
  readonly kind: string | undefined;
  readonly numberValue: number;
  readonly stringValue: string;
  readonly boolValue: boolean;
  readonly structValue: Struct;
  readonly listValue: { readonly values: readonly StructValue[] };
}

export interface HttpHeaders {
  readonly headers: HeaderMap | null;
  readonly endOfStream: boolean;
}

/** protobufjs gives an empty array for bytes that are absent. */
export interface HttpBody {
  readonly body: Buffer | [];
  readonly endOfStream: boolean;
}

export interface ProtocolConfiguration {
  readonly requestBodyMode: number;
  readonly responseBodyMode: number;
  readonly sendBodyWithoutWaitingForHeaderResponse: boolean;
}

export interface ProcessingRequest {
  readonly requestHeaders: HttpHeaders | null;
  readonly responseHeaders: HttpHeaders | null;
  readonly requestBody: HttpBody | null;
  readonly responseBody: HttpBody | null;
  readonly requestTrailers: { readonly trailers: HeaderMap | null } | null;
  readonly responseTrailers: { readonly trailers: HeaderMap | null } | null;
  readonly metadataContext: { readonly filterMetadata: Readonly<Record<string, Struct>> } | null;
  readonly attributes: Readonly<Record<string, Struct>>;
  readonly observabilityMode: boolean;
  readonly protocolConfig: ProtocolConfiguration | null;
}

/** Built in responses.ts alone. */
export type ProcessingResponse = Readonly<Record<string, object | undefined>>;

/** Decodes with protobufjs directly: proto-loader would copy each message once more into a plain object. */
export function loadExtProcService(): ServiceDefinition {
  const root = protobuf.loadSync(PROTO_PATH);
  const request = root.lookupType('ProcessingRequest');
  const response = root.lookupType('ProcessingResponse');
  return {
    process: {
      path: PROCESS_PATH,
      requestStream: true,
      responseStream: true,
      requestDeserialize: (bytes) => request.decode(bytes),
      requestSerialize: (message: object) => request.encode(message).finish() as Buffer,
      responseDeserialize: (bytes) => response.decode(bytes),
      // A view will do, as grpc-js copies it.
      responseSerialize: (message: object) => response.encode(message).finish(true) as Buffer,
    },
  };
}
