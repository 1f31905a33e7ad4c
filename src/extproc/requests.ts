import type { Metadata } from '@grpc/grpc-js';
import type { Json, JsonObject } from '../base/json.js';
import type { Origin } from '../filter/context.js';
import { wiringFault, type Headers, type Wiring } from '../filter/http.js';
import type { AssetDirectory } from '../pins/asset.js';
import {
  BodySendMode,
  type HeaderMap,
  type ProcessingRequest,
  type Struct,
  type StructValue,
} from './protocol.js';

export const ASSET_METADATA = 'x-driftgate-asset';
export const ROUTE_PREFIX_METADATA = 'x-driftgate-route-prefix';

export function headersOf(map: HeaderMap | null): Headers {
  const headers = new Map<string, string>();
  for (const { key, value, rawValue } of map?.headers ?? []) {
    const name = key.toLowerCase();
    const text = Array.isArray(rawValue) ? value : rawValue.toString('latin1');
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? text : `${earlier},${text}`);
  }
  return headers;
}

/** Reads the first message of a stream, and the gRPC metadata that the route gave it. */
export function originOf(first: ProcessingRequest, metadata: Metadata, assets: AssetDirectory): Origin {
  const attribute = (name: string) =>
    first.attributes['envoy.filters.http.ext_proc']?.fields[name]?.stringValue || undefined;
  const fromRoute = (key: string) => metadata.get(key).at(-1)?.toString();
  const jwt = first.metadataContext?.filterMetadata['envoy.filters.http.jwt_authn'];
  return {
    asset: assets.resolve({ assetId: fromRoute(ASSET_METADATA), routeName: attribute('xds.route_name') }),
    routePrefix: fromRoute(ROUTE_PREFIX_METADATA),
    wiring: wiringOf(first),
    identity: { jwtPayloads: jwt && objectOf(jwt), peer: attribute('connection.uri_san_peer_certificate') },
  };
}

function wiringOf({
  protocolConfig: config,
  observabilityMode,
  requestHeaders,
  responseHeaders,
}: ProcessingRequest): Wiring {
  const isWorkable = (mode: number) => mode === BodySendMode.STREAMED || mode === BodySendMode.BUFFERED;
  const faults = [
    observabilityMode && 'observability_mode must be false',
    !requestHeaders && !responseHeaders && 'processing_mode.request_header_mode must be SEND',
    config && !isWorkable(config.requestBodyMode) && 'processing_mode.request_body_mode must be BUFFERED',
    config && !isWorkable(config.responseBodyMode) && 'processing_mode.response_body_mode must be STREAMED',
  ].filter((fault) => typeof fault === 'string');
  const modeOf = (mode: number) => (mode === BodySendMode.STREAMED ? 'chunks' : 'whole');
  return {
    requestBodies: config ? modeOf(config.requestBodyMode) : undefined,
    replyBodies: config ? modeOf(config.responseBodyMode) : undefined,
    canHoldHeaders:
      config?.responseBodyMode === BodySendMode.STREAMED && config.sendBodyWithoutWaitingForHeaderResponse,
    fault: faults.length > 0 ? wiringFault(faults) : undefined,
  };
}

function objectOf({ fields }: Struct): JsonObject {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, jsonOf(value)]));
}

function jsonOf(value: StructValue): Json {
  switch (value.kind) {
    case 'structValue':
      return objectOf(value.structValue);
    case 'listValue':
      return value.listValue.values.map(jsonOf);
    case 'numberValue':
    case 'stringValue':
    case 'boolValue':
      return value[value.kind];
    default:
      return null;
  }
}
