// The one model of how a proxy must be set up around the filter. Every generator reads it.
import { ASSET_METADATA, ROUTE_PREFIX_METADATA } from '../extproc/requests.js';

export const EXT_PROC_FILTER = 'envoy.filters.http.ext_proc';
export const JWT_FILTER = 'envoy.filters.http.jwt_authn';
export const ROUTER_FILTER = 'envoy.filters.http.router';

/** Well above the longest that the filter waits for a PDP or a ledger. Envoy's default is 200 ms. */
export const MESSAGE_TIMEOUT = '30s';
/** A client may listen on an event stream for hours without hearing anything. */
export const STREAM_IDLE_TIMEOUT = '86400s';
/** Each open event stream holds a request to the filter and one to the server. Envoy's default is 1,024. */
export const MAX_OPEN_REQUESTS = 100_000;
/** Only failures in which the filter saw nothing, so that a restart of one replica fails no request. */
export const FILTER_RETRY = {
  on: ['connect-failure', 'refused-stream'],
  attempts: 3,
  /** With Envoy's default of 1 s, a request would hang for seconds while no replica is up. */
  backOffMs: { base: 50, max: 500 },
} as const;

/** The filter reads none of these, so credentials never reach it, and each message is smaller. */
const WITHHELD_HEADERS = [
  'authorization',
  'proxy-authorization',
  'cookie',
  'set-cookie',
  'user-agent',
  'date',
  'x-request-id',
  'x-forwarded-proto',
  'x-forwarded-for',
  'x-envoy-upstream-service-time',
];

export const REQUEST_ATTRIBUTES = ['xds.route_name', 'connection.uri_san_peer_certificate'];

/** With these a client can have Envoy repeat a call behind the filter, where it is not counted. */
export const RETRY_HEADERS = [
  'x-envoy-retry-on',
  'x-envoy-retry-grpc-on',
  'x-envoy-retriable-header-names',
  'x-envoy-retriable-status-codes',
  'x-envoy-hedge-on-per-try-timeout',
  'x-envoy-upstream-rq-per-try-timeout-ms',
];
/** The router obeys this header over any retry policy that a route or a mesh's default sets. */
export const NO_RETRIES = { name: 'x-envoy-max-retries', value: '0' } as const;

const MIB = 2 ** 20;

/** A little above the filter's limit, so that the filter, which can name the cause, is the one to refuse. */
export function bufferBytes(maxMessageBytes: number): number {
  return maxMessageBytes + MIB;
}

/** An extension's settings, with the type by which Envoy finds it. */
export function typed(type: string, settings: object = {}): object {
  return { '@type': `type.googleapis.com/envoy.extensions.${type}`, ...settings };
}

export const circuitBreakers = () => ({
  thresholds: [
    {
      max_connections: MAX_OPEN_REQUESTS,
      max_pending_requests: MAX_OPEN_REQUESTS,
      max_requests: MAX_OPEN_REQUESTS,
      max_retries: MAX_OPEN_REQUESTS,
    },
  ],
});

/** `asset` is for a filter that guards one server. Otherwise each route names its own. */
export function extProcFilter(cluster: string, asset?: string) {
  const { base, max } = FILTER_RETRY.backOffMs;
  return {
    name: EXT_PROC_FILTER,
    typed_config: typed('filters.http.ext_proc.v3.ExternalProcessor', {
      grpc_service: {
        envoy_grpc: { cluster_name: cluster, authority: 'driftgate' },
        ...(asset !== undefined && { initial_metadata: metadataOf({ asset }) }),
        retry_policy: {
          retry_on: FILTER_RETRY.on.join(','),
          num_retries: FILTER_RETRY.attempts,
          retry_back_off: { base_interval: `${base / 1000}s`, max_interval: `${max / 1000}s` },
          // Until a health check finds a replica dead, each retry could meet it again.
          retry_host_predicate: [
            {
              name: 'envoy.retry_host_predicates.previous_hosts',
              typed_config: typed('retry.host.previous_hosts.v3.PreviousHostsPredicate'),
            },
          ],
          // By default Envoy picks again only once, and then takes a replica that it has tried.
          host_selection_retry_max_attempts: 5,
        },
      },
      failure_mode_allow: false,
      message_timeout: MESSAGE_TIMEOUT,
      processing_mode: {
        request_header_mode: 'SEND',
        request_body_mode: 'BUFFERED',
        request_trailer_mode: 'SEND',
        response_header_mode: 'SEND',
        response_body_mode: 'STREAMED',
        response_trailer_mode: 'SEND',
      },
      send_body_without_waiting_for_header_response: true,
      forward_rules: { disallowed_headers: { patterns: WITHHELD_HEADERS.map((exact) => ({ exact })) } },
      request_attributes: [...REQUEST_ATTRIBUTES],
      metadata_options: { forwarding_namespaces: { untyped: [JWT_FILTER] } },
    }),
  };
}

/** What a route tells the filter about itself. */
export interface RouteFacts {
  readonly asset?: string | undefined;
  /** Every path under it has this route, so a server may redirect clients there. */
  readonly prefix?: string | undefined;
}

/** The facts go in gRPC metadata, which no client can reach. Envoy reads a lone % as a format. */
function metadataOf({ asset, prefix }: RouteFacts) {
  return Object.entries({ [ASSET_METADATA]: asset, [ROUTE_PREFIX_METADATA]: prefix }).flatMap(
    ([key, value]) => (value === undefined ? [] : [{ key, value: value.replaceAll('%', '%%') }]),
  );
}

/** The filter's entry in a route's `typed_per_filter_config`. */
export function extProcRoute(facts: RouteFacts): object {
  return typed('filters.http.ext_proc.v3.ExtProcPerRoute', {
    overrides: { grpc_initial_metadata: metadataOf(facts) },
  });
}

export function noRetriesFilter() {
  const forbid = {
    header: { key: NO_RETRIES.name, value: NO_RETRIES.value },
    append_action: 'OVERWRITE_IF_EXISTS_OR_ADD',
  };
  return {
    name: 'driftgate.no_retries',
    typed_config: typed('filters.http.header_mutation.v3.HeaderMutation', {
      mutations: { request_mutations: [...RETRY_HEADERS.map((remove) => ({ remove })), { append: forbid }] },
    }),
  };
}
