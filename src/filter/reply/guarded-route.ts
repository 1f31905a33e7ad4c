import type { Context } from '../context.js';

/** URL parsers disagree on backslashes, spaces, controls, and a scheme without an authority. */
const AMBIGUOUS = /[^\x21-\x7e]|\\|^[a-z][a-z0-9+.-]*:(?!\/\/)|^([a-z]+:)?\/\/\//i;
/** A proxy may normalise these into another path. */
const UNSTABLE_PATH = /%2f|%5c|%2e|\/\/|;/i;

function resolve(reference: string, context: Context): { base: URL; target: URL } | undefined {
  const { headers } = context;
  const scheme = headers.get(':scheme') ?? 'http';
  const base = URL.parse(`${scheme}://${headers.get(':authority') ?? ''}${context.path}`);
  const target = base && !AMBIGUOUS.test(reference) ? URL.parse(reference, base.href) : null;
  return base && target && !target.username && !target.password ? { base, target } : undefined;
}

function isUnder(prefix: string, path: string): boolean {
  if (prefix === '/') return true;
  const folder = prefix.endsWith('/') ? prefix : `${prefix}/`;
  return `${path}/`.startsWith(folder) && !UNSTABLE_PATH.test(path);
}

/** Where a redirect may send the client, or undefined if it leads off the guarded route. */
export function guardedLocation(location: string, context: Context): string | undefined {
  const { base, target } = resolve(location, context) ?? {};
  if (!base || !target) return undefined;
  const { routePrefix } = context.origin;
  const { pathname, search } = target;
  const differsBySlash = pathname === `${base.pathname}/` || `${pathname}/` === base.pathname;
  // A server behind a proxy often adds the slash under its own name. The client stays with ours.
  if (target.origin !== base.origin) {
    return differsBySlash && !pathname.startsWith('//') ? pathname + search : undefined;
  }
  const isGuarded =
    differsBySlash || pathname === base.pathname || (routePrefix && isUnder(routePrefix, pathname));
  return isGuarded ? location : undefined;
}

/**
 * The path and query that a legacy `endpoint` event has the client post to, or undefined if that is off the
 * guarded route. Where the route's prefix isn't known, it is taken to be the folder of the stream's path.
 */
export function guardedEndpoint(endpoint: string, context: Context): string | undefined {
  const { base, target } = resolve(endpoint, context) ?? {};
  if (!base || target?.origin !== base.origin) return undefined;
  const prefix = context.origin.routePrefix ?? base.pathname.replace(/[^/]*\/?$/, '');
  return isUnder(prefix || '/', target.pathname) ? target.pathname + target.search : undefined;
}
