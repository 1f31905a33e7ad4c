import type { Direction, HeaderChanges, LocalReply } from '../filter/http.js';
import type { ProcessingResponse } from './protocol.js';

const OVERWRITE_IF_EXISTS_OR_ADD = 2;
const SEND = 1;

/** An override replaces both body modes, and one that is left out becomes NONE. */
export interface BodyModes {
  readonly requestBodyMode: number;
  readonly responseBodyMode: number;
}

export function headersResponse(
  direction: Direction,
  changes: HeaderChanges | undefined,
  override: BodyModes | undefined,
): ProcessingResponse {
  const answer = { response: changes && { headerMutation: headerMutation(changes) } };
  const modeOverride = override && { ...override, responseHeaderMode: SEND };
  return direction === 'request'
    ? { requestHeaders: answer, modeOverride }
    : { responseHeaders: answer, modeOverride };
}

export function bodyResponse(
  direction: Direction,
  replacement: Buffer | undefined,
  changes: HeaderChanges | undefined,
): ProcessingResponse {
  const bodyMutation = replacement && (replacement.length > 0 ? { body: replacement } : { clearBody: true });
  const answer = {
    response: (bodyMutation ?? changes) && {
      bodyMutation,
      headerMutation: changes && headerMutation(changes),
    },
  };
  return direction === 'request' ? { requestBody: answer } : { responseBody: answer };
}

export function trailersResponse(
  direction: Direction,
  changes: HeaderChanges | undefined,
): ProcessingResponse {
  const answer = { headerMutation: changes && headerMutation(changes) };
  return direction === 'request' ? { requestTrailers: answer } : { responseTrailers: answer };
}

export function immediateResponse({ status, json }: LocalReply): ProcessingResponse {
  const headers = headerMutation({
    set: { 'content-type': 'application/json', 'cache-control': 'no-store' },
  });
  return {
    immediateResponse: { status: { code: status }, headers, body: Buffer.from(json), details: 'driftgate' },
  };
}

function headerMutation({ set = {}, remove }: HeaderChanges): object {
  // Envoy fails the request if `value` is set beside `raw_value`.
  const setHeaders = Object.entries(set).map(([key, value]) => ({
    header: { key, rawValue: Buffer.from(value, 'latin1') },
    appendAction: OVERWRITE_IF_EXISTS_OR_ADD,
  }));
  return { setHeaders, removeHeaders: remove };
}
