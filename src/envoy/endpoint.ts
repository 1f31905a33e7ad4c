import { isIP } from 'node:net';
import { DriftgateError } from '../base/error.js';

export interface HostPort {
  readonly host: string;
  readonly port: number;
}

/** Where a listener is: a port, or a Unix socket. */
export type Endpoint = HostPort | { readonly path: string };

/** The origin of an MCP server. */
export interface Origin extends HostPort {
  readonly tls: boolean;
  /** As it goes in a Host header. */
  readonly authority: string;
}

const HOST_PORT = /^(?:\[(?<v6>[0-9a-f:.]+)\]|(?<name>[a-z0-9_.-]+)):(?<port>\d{1,5})$/i;

export function parseHostPort(text: string, what: string): HostPort {
  const { v6, name, port } = HOST_PORT.exec(text)?.groups ?? {};
  const host = v6 ?? name;
  if (host === undefined || Number(port) > 65_535) {
    throw new DriftgateError('input', `${what} must be HOST:PORT, such as 127.0.0.1:10000, not "${text}"`);
  }
  return { host, port: Number(port) };
}

export function parseEndpoint(text: string, what: string): Endpoint {
  return text.startsWith('unix:') ? { path: text.replace(/^unix:(\/\/)?/, '') } : parseHostPort(text, what);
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
  return { ...parseHostPort(`${url.hostname}:${port}`, what), tls, authority: url.host };
}

export function formatHostPort({ host, port }: HostPort): string {
  return isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

export function envoyAddress(endpoint: Endpoint): object {
  return 'path' in endpoint
    ? { pipe: { path: endpoint.path } }
    : { socket_address: { address: endpoint.host, port_value: endpoint.port } };
}
