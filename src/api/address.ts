import { BlockList, isIP } from 'node:net';
import { DriftgateError, messageOf } from '../base/error.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8, 'ipv4');
LOOPBACK.addAddress('::1', 'ipv6');

/** Of names only `localhost` counts: any other may resolve elsewhere tomorrow. */
export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host.toLowerCase() === 'localhost' : LOOPBACK.check(host, `ipv${family as 4 | 6}`);
}

/** A host as a URL or a Host header spells it, without the brackets of an IPv6 address. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

/** Whether an `Origin` header names a page on this machine. */
export function isLoopbackOrigin(origin: string): boolean {
  return URL.canParse(origin) && isLoopback(withoutBrackets(new URL(origin).hostname));
}

export const FREE_PORT = '127.0.0.1:0';
/** For a service that we start together with its Envoy. */
export const FREE_LISTENERS = { extproc: FREE_PORT, grpc: FREE_PORT, http: FREE_PORT, admin: FREE_PORT };

const CAUSES = {
  EADDRINUSE: 'the port is in use',
  EACCES: 'this user may not open that port',
  EADDRNOTAVAIL: 'this machine has no such address',
};

/** grpc-js gives the system's error code only inside its message. */
export function cannotListen(name: string, address: string, cause: unknown): DriftgateError {
  const message = messageOf(cause);
  const reason = Object.entries(CAUSES).find(([code]) => message.includes(code))?.[1] ?? message;
  return new DriftgateError('unavailable', `cannot listen on ${address} (${name}): ${reason}`, { cause });
}
