import { DriftgateError } from '../base/error.js';

export interface HostPort {
  readonly host: string;
  readonly port: number;
}

const HOST_PORT = /^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})$/;

export function isHostPort(address: string): boolean {
  return Number(HOST_PORT.exec(address)?.[3]) <= 65535;
}

/** Reads `127.0.0.1:9005` or `[::1]:9005`. */
export function parseHostPort(address: string): HostPort {
  const [, ipv6, name, port] = HOST_PORT.exec(address) ?? [];
  const host = ipv6 ?? name;
  if (host === undefined || !isHostPort(address)) {
    throw new DriftgateError('input', `"${address}" is not HOST:PORT, such as 127.0.0.1:8080`);
  }
  return { host, port: Number(port) };
}

export function formatHostPort({ host, port }: HostPort): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}
