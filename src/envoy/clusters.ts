import { isIP } from 'node:net';
import { envoyAddress, type Endpoint, type Origin } from './endpoint.js';
import { circuitBreakers, typed } from './filter-settings.js';
import { clientTlsSocket, type ClientTls, type Pem } from './tls.js';

/** One address may hide many replicas, as a Service's does, and only a new connection can reach another. */
const MAX_STREAMS_PER_CONNECTION = 500;

const isNamed = (endpoint: Endpoint) => 'host' in endpoint && isIP(endpoint.host) === 0;

function members(name: string, endpoints: readonly Endpoint[]): object {
  const lb_endpoints = endpoints.map((endpoint) => ({ endpoint: { address: envoyAddress(endpoint) } }));
  return { cluster_name: name, endpoints: [{ lb_endpoints }] };
}

function httpOptions(options: object): object {
  return {
    'envoy.extensions.upstreams.http.v3.HttpProtocolOptions': typed(
      'upstreams.http.v3.HttpProtocolOptions',
      options,
    ),
  };
}

/** The replicas of driftgate. A name stands for every address that it resolves to. */
export function filterCluster(name: string, replicas: readonly Endpoint[], tls?: ClientTls): object {
  const named = replicas.some(isNamed);
  return {
    name,
    ...(named ? { type: 'STRICT_DNS', dns_lookup_family: 'V4_PREFERRED' } : { type: 'STATIC' }),
    connect_timeout: '1s',
    load_assignment: members(name, replicas),
    circuit_breakers: circuitBreakers(),
    ...((named || replicas.length > 1) && {
      // By default a change of health may wait a second for others, and so outlast the notice that a replica gives.
      common_lb_config: { update_merge_window: '0s' },
      health_checks: [
        {
          grpc_health_check: { authority: 'driftgate' },
          interval: '1s',
          no_traffic_interval: '1s',
          timeout: '5s',
          unhealthy_threshold: 1,
          healthy_threshold: 1,
        },
      ],
    }),
    typed_extension_protocol_options: httpOptions({
      common_http_protocol_options: { max_requests_per_connection: MAX_STREAMS_PER_CONNECTION },
      explicit_http_config: { http2_protocol_options: {} },
    }),
    ...(tls && { transport_socket: clientTlsSocket(tls, ['h2']) }),
  };
}

export function originCluster(name: string, origin: Origin, ca: Pem): object {
  return {
    name,
    ...(isNamed(origin) ? { type: 'LOGICAL_DNS', dns_lookup_family: 'ALL' } : { type: 'STATIC' }),
    connect_timeout: '5s',
    load_assignment: members(name, [origin]),
    circuit_breakers: circuitBreakers(),
    typed_extension_protocol_options: httpOptions({
      // Node and uvicorn close an idle connection after 5 s. With retries off, a request that met
      // that close would fail, so Envoy closes first.
      common_http_protocol_options: { idle_timeout: '4s' },
      ...(origin.tls ? { auto_config: {} } : { explicit_http_config: { http_protocol_options: {} } }),
    }),
    ...(origin.tls && {
      transport_socket: clientTlsSocket({ ca, serverName: origin.host }, ['h2', 'http/1.1']),
    }),
  };
}
