import { DriftgateError } from '../base/error.js';
import { parseHostPort, type HostPort } from '../config/address.js';
import { within } from '../files/file-error.js';

/** Where a listener is: a port, or a Unix socket. */
export type Endpoint = HostPort | { readonly path: string };

/** The origin of an MCP server. */
export interface Origin extends HostPort {
  readonly tls: boolean;
  /** As it goes in a Host header. */
  readonly authority: string;
}

export function parseEndpoint(text: string, what: string): Endpoint {
  if (!text.startsWith('unix:')) return within(what, () => parseHostPort(text));
  const path = text.replace(/^unix:(\/\/)?/, '');
  if (path === '')
    throw new DriftgateError('input', `${what} must name the path of the socket after "unix:"`);
  return { path };
}

export function parseOrigin(text: string, what: string): Origin {
  const url = URL.parse(text);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new DriftgateError('input', `${what} must be an http:// or https:// URL`);
  }
  if (url.username !== '' || url.password !== '') {
    throw new DriftgateError('input', `${what} must hold no credentials: each client sends its own`);
  }
  const tls = url.protocol === 'https:';
  const port = Number(url.port || (tls ? 443 : 80));
  return { ...within(what, () => parseHostPort(`${url.hostname}:${port}`)), tls, authority: url.host };
}

export function envoyAddress(endpoint: Endpoint): object {
  return 'path' in endpoint
    ? { pipe: { path: endpoint.path } }
    : { socket_address: { address: endpoint.host, port_value: endpoint.port } };
}
