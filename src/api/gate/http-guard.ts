import type { IncomingHttpHeaders } from 'node:http';
import type { GateConfig } from '../../config/gate.js';
import { isLoopback, isLoopbackOrigin, withoutBrackets } from '../address.js';

/**
 * Keeps web pages from reaching the gate through their visitor's browser, directly or by DNS rebinding.
 * The result says why a request is refused.
 */
export function browserGuard(
  { allowedHosts, allowedOrigins }: GateConfig,
  listenHost: string,
): (headers: IncomingHttpHeaders) => string | undefined {
  const names = new Set(allowedHosts.map((host) => withoutBrackets(host).toLowerCase()));
  // On a network the gate goes by names that it can't know, unless it is told them.
  const anyHost = names.size === 0 && !isLoopback(listenHost);
  // Clients send the same Host again and again, and judging one takes longer than judging an action.
  let lastGoodHost: string | undefined;

  const hostIsKnown = (header: string): boolean => {
    if (anyHost || header === lastGoodHost) return true;
    const name = withoutBrackets(header.replace(/:\d+$/, '')).toLowerCase();
    if (!names.has(name) && !isLoopback(name)) return false;
    lastGoodHost = header;
    return true;
  };

  const originIsKnown = (origin: string): boolean =>
    allowedOrigins.includes(origin) || isLoopbackOrigin(origin);

  return ({ host = '', origin }) => {
    if (!hostIsKnown(host)) return 'this Host is not listed in gate.allowedHosts';
    if (origin !== undefined && !originIsKnown(origin))
      return 'this Origin is not listed in gate.allowedOrigins';
    return undefined;
  };
}
