import { isJsonObject } from '../../base/json.js';

export interface RpcFailure {
  readonly code: number;
  readonly message: string;
  readonly data?: unknown;
}

/** An error reply, under the id of the request if it has a usable one. */
export function rpcError({ code, message, data }: RpcFailure, request?: unknown): object {
  const id = isJsonObject(request) ? request.id : null;
  return {
    jsonrpc: '2.0',
    id: typeof id === 'string' || typeof id === 'number' ? id : null,
    error: { code, message, data },
  };
}
