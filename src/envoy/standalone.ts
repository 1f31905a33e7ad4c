import { isIP } from 'node:net';
import { isLoopback } from '../api/address.js';
import type { HostPort } from '../config/address.js';
import { filterCluster, originCluster } from './clusters.js';
import { envoyAddress, parseOrigin, type Endpoint, type Origin } from './endpoint.js';
import {
  bufferBytes,
  EXT_PROC_FILTER,
  extProcFilter,
  extProcRoute,
  noRetriesFilter,
  ROUTER_FILTER,
  STREAM_IDLE_TIMEOUT,
  typed,
  type RouteFacts,
} from './filter-settings.js';
import { JWKS_CLUSTER, jwtFilter, type JwtSettings } from './jwt.js';
import { serverTlsSocket, SYSTEM_ROOTS, type ClientTls, type Pem, type ServerTls } from './tls.js';

const FILTER_CLUSTER = 'driftgate';
/** RFC 9728 puts the OAuth metadata of the resource at PATH under this, outside the route's own prefix. */
const OAUTH_METADATA = '/.well-known/oauth-protected-resource';

export interface GuardedRoute {
  /** `/`, or whole path segments such as `/billing`. */
  readonly prefix: string;
  /** Takes the prefix off before forwarding. */
  readonly stripPrefix?: boolean | undefined;
  readonly upstream: Origin;
  /** Without one, the route is held to the top-level pins. */
  readonly asset?: string | undefined;
}

export interface StandaloneSettings {
  readonly listen: HostPort;
  readonly listenTls?: ServerTls | undefined;
  readonly routes: readonly GuardedRoute[];
  readonly upstreamCa?: Pem | undefined;
  readonly extproc: readonly Endpoint[];
  readonly extprocTls?: ClientTls | undefined;
  readonly jwt?: JwtSettings | undefined;
  readonly maxMessageBytes: number;
}

/** A whole Envoy bootstrap, with no admin interface. */
export function standaloneConfig(settings: StandaloneSettings): object {
  const { listen, listenTls, routes, jwt, upstreamCa = SYSTEM_ROOTS } = settings;
  const listener = {
    name: 'mcp',
    address: envoyAddress(listen.host === 'localhost' ? { ...listen, host: '127.0.0.1' } : listen),
    // By default a second Envoy would share the port in silence, and take half of the traffic.
    enable_reuse_port: false,
    connection_balance_config: { exact_balance: {} },
    per_connection_buffer_limit_bytes: bufferBytes(settings.maxMessageBytes),
    filter_chains: [
      {
        ...(listenTls && { transport_socket: serverTlsSocket(listenTls) }),
        filters: [{ name: 'envoy.filters.network.http_connection_manager', typed_config: manager(settings) }],
      },
    ],
  };
  const clusters = [
    filterCluster(FILTER_CLUSTER, settings.extproc, settings.extprocTls),
    ...routes.map((route, index) => originCluster(routeName(index), route.upstream, upstreamCa)),
  ];
  if (typeof jwt?.jwks === 'string') {
    clusters.push(originCluster(JWKS_CLUSTER, parseOrigin(jwt.jwks, 'the JWKS address'), upstreamCa));
  }
  return { static_resources: { listeners: [listener], clusters } };
}

const routeName = (index: number) => `mcp_${index}`;

/** With no `upgrade_configs`, Envoy itself answers a WebSocket upgrade with 403. */
function manager(settings: StandaloneSettings): object {
  const window = bufferBytes(settings.maxMessageBytes);
  return typed('filters.network.http_connection_manager.v3.HttpConnectionManager', {
    stat_prefix: 'mcp',
    stream_idle_timeout: STREAM_IDLE_TIMEOUT,
    request_headers_timeout: '60s',
    request_timeout: '300s',
    generate_request_id: false,
    server_header_transformation: 'PASS_THROUGH',
    scheme_header_transformation: { match_upstream: true },
    http2_protocol_options: { initial_stream_window_size: window, initial_connection_window_size: window },
    // Where the path chooses the asset or waives the token, /a/../b must not count as /a.
    ...((settings.routes.some(({ prefix }) => prefix !== '/') || settings.jwt) && {
      normalize_path: true,
      merge_slashes: true,
      path_with_escaped_slashes_action: 'REJECT_REQUEST',
    }),
    route_config: { name: 'mcp', virtual_hosts: virtualHosts(settings) },
    http_filters: [
      ...(settings.jwt ? [jwtFilter(settings.jwt)] : []),
      noRetriesFilter(),
      extProcFilter(FILTER_CLUSTER),
      {
        name: ROUTER_FILTER,
        typed_config: typed('filters.http.router.v3.Router', { suppress_envoy_headers: true }),
      },
    ],
  });
}

/** A local server checks the Host header against DNS rebinding, so it is given the client's own. */
function needsOwnHost({ host, tls }: Origin): boolean {
  return tls || (isIP(host) === 0 && host !== 'localhost');
}

function virtualHosts({ listen, routes }: StandaloneSettings): object[] {
  const longestFirst = [...routes.entries()].sort(([, a], [, b]) => b.prefix.length - a.prefix.length);
  const guarded = {
    name: 'mcp',
    routes: longestFirst.flatMap(([index, route]) => envoyRoutes(route, routeName(index), routes)),
  };
  const renamed = routes.map(({ upstream }) => upstream).filter(needsOwnHost);
  if (!isLoopback(listen.host) || renamed.length === 0) return [{ ...guarded, domains: ['*'] }];

  // The server can't see the client's Host here, so Envoy makes the check against DNS rebinding.
  const hosts = [listen.host, ...renamed.map(({ host }) => host)].filter((host) => isIP(host) !== 6);
  const names = new Set(['localhost', '127.0.0.1', '[::1]', ...hosts]);
  return [{ ...guarded, domains: [...names].flatMap((name) => [name, `${name}:*`]) }];
}

function envoyRoutes(route: GuardedRoute, cluster: string, all: readonly GuardedRoute[]): object[] {
  const { prefix, stripPrefix, upstream, asset } = route;
  const holdsAnother = all.some(
    (other) => other !== route && other.prefix.startsWith(prefix.replace(/\/?$/, '/')),
  );
  const under = (path: string, rewrite: { from: string; to: string }, facts: RouteFacts) => ({
    name: cluster,
    match: path === '/' ? { prefix: path } : { path_separated_prefix: path },
    route: {
      cluster,
      // The default, 15 s to the end of the reply, would cut every event stream.
      timeout: '0s',
      ...(needsOwnHost(upstream) && { host_rewrite_literal: upstream.authority }),
      ...(stripPrefix && { regex_rewrite: { pattern: { regex: rewrite.from }, substitution: rewrite.to } }),
    },
    typed_per_filter_config: { [EXT_PROC_FILTER]: extProcRoute(facts) },
  });
  const facts = { asset, prefix: holdsAnother ? undefined : prefix };
  const own = under(prefix, { from: `^\\Q${prefix}\\E/?`, to: '/' }, facts);
  if (prefix === '/') return [own];
  const metadata = OAUTH_METADATA + prefix;
  return [own, under(metadata, { from: `^\\Q${metadata}\\E`, to: OAUTH_METADATA }, { asset })];
}
