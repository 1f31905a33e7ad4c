import type { Origin } from './endpoint.js';
import {
  bufferBytes,
  extProcFilter,
  extProcRoute,
  MAX_OPEN_REQUESTS,
  noRetriesFilter,
  ROUTER_FILTER,
  STREAM_IDLE_TIMEOUT,
  typed,
} from './filter-settings.js';
import { resource, serviceOf, type MeshSettings } from './kubernetes.js';
import { SYSTEM_ROOTS } from './tls.js';

const NETWORKING = 'networking.istio.io/v1';
const MANAGER = 'envoy.filters.network.http_connection_manager';
const EGRESS_PORT = 80;
/** Merged into a redirect, our settings would make a route with no cluster, which Envoy refuses. */
const FORWARDING = { action: 'ROUTE' };

export interface IstioSettings extends MeshSettings {
  /** Labels of the pods whose proxies get the filter. With none, the whole namespace's do. */
  readonly selector: Readonly<Record<string, string>>;
  /** The port that the proxy receives the traffic on. */
  readonly port: number;
  /** Guards the VirtualService route of this name on a gateway, in place of a server's sidecar. */
  readonly gatewayRoute?: string | undefined;
}

/** Where in a proxy the filter goes. */
interface Place {
  readonly context: 'SIDECAR_INBOUND' | 'SIDECAR_OUTBOUND' | 'GATEWAY';
  readonly port: number;
  readonly listener: object;
  readonly routes: object;
}

function placeOf({ egress, gatewayRoute, port }: IstioSettings): Place {
  if (egress) {
    return {
      context: 'SIDECAR_OUTBOUND',
      port: EGRESS_PORT,
      listener: { portNumber: EGRESS_PORT },
      routes: {
        portNumber: EGRESS_PORT,
        vhost: { name: `${egress.host}:${EGRESS_PORT}`, route: FORWARDING },
      },
    };
  }
  if (gatewayRoute !== undefined) {
    const routes = { vhost: { route: { name: gatewayRoute, ...FORWARDING } } };
    return { context: 'GATEWAY', port, listener: { portNumber: port }, routes };
  }
  // One listener takes all of a pod's inbound ports.
  const listener = { name: 'virtualInbound' };
  return { context: 'SIDECAR_INBOUND', port, listener, routes: { portNumber: port } };
}

export function istioResources(settings: IstioSettings): object[] {
  const { name, namespace, selector, extproc, egress } = settings;
  const http = {
    http2MaxRequests: MAX_OPEN_REQUESTS,
    http1MaxPendingRequests: MAX_OPEN_REQUESTS,
  };
  return [
    resource('networking.istio.io/v1alpha3', 'EnvoyFilter', `driftgate-${name}`, namespace, {
      ...(Object.keys(selector).length > 0 && { workloadSelector: { labels: selector } }),
      configPatches: patches(settings),
    }),
    resource(NETWORKING, 'DestinationRule', serviceOf(extproc).name, namespace, {
      host: extproc.host,
      exportTo: ['.'],
      trafficPolicy: { connectionPool: { http } },
    }),
    ...(egress ? egressResources(egress, `driftgate-${name}`, namespace) : []),
  ];
}

function patches(settings: IstioSettings): object[] {
  const { name, asset, extproc } = settings;
  const { context, port, listener, routes } = placeOf(settings);
  const bytes = bufferBytes(settings.maxMessageBytes);
  const patch = (applyTo: string, match: object, operation: string, value: object) => ({
    applyTo,
    match: { context, ...match },
    patch: { operation, value },
  });
  const onPort = { portNumber: port };
  const inManager = (ports: object, filter: object = {}) => ({
    listener: { ...ports, filterChain: { filter: { name: MANAGER, ...filter } } },
  });
  // A gateway may serve the route on several ports, and one without the filters would pass it unchecked.
  const atRouter = inManager(context === 'GATEWAY' ? {} : onPort, { subFilter: { name: ROUTER_FILTER } });

  // A server's own port is guarded whole. Elsewhere the listener also carries other traffic, so the
  // filters are off but for the route that turns them on.
  const shared = context !== 'SIDECAR_INBOUND';
  const cluster = `outbound|${extproc.port}||${extproc.host}`;
  const noRetries = { ...noRetriesFilter(), name: `driftgate.${name}.no_retries` };
  const extProc = { ...extProcFilter(cluster, shared ? undefined : asset), name: `driftgate.${name}` };
  const turnedOn = {
    [noRetries.name]: typed('filters.http.header_mutation.v3.HeaderMutationPerRoute'),
    [extProc.name]: extProcRoute({ asset, prefix: settings.egress && '/' }),
  };

  return [
    // Just before the router is after Istio's authentication and authorization.
    ...[noRetries, extProc].map((filter) =>
      patch('HTTP_FILTER', atRouter, 'INSERT_BEFORE', {
        ...filter,
        ...(shared && { disabled: true }),
      }),
    ),
    patch('HTTP_ROUTE', { routeConfiguration: routes }, 'MERGE', {
      route: {
        idle_timeout: STREAM_IDLE_TIMEOUT,
        upgrade_configs: [{ upgrade_type: 'websocket', enabled: false }],
      },
      ...(shared && { typed_per_filter_config: turnedOn }),
    }),
    patch('NETWORK_FILTER', inManager(onPort), 'MERGE', {
      name: MANAGER,
      typed_config: typed('filters.network.http_connection_manager.v3.HttpConnectionManager', {
        http2_protocol_options: { initial_stream_window_size: bytes, initial_connection_window_size: bytes },
      }),
    }),
    patch('LISTENER', { listener }, 'MERGE', { per_connection_buffer_limit_bytes: bytes }),
  ];
}

/** The agent calls http://HOST, which its sidecar can read, and the sidecar originates TLS. */
function egressResources({ host, port }: Origin, name: string, namespace: string): object[] {
  return [
    resource(NETWORKING, 'ServiceEntry', name, namespace, {
      hosts: [host],
      exportTo: ['.'],
      location: 'MESH_EXTERNAL',
      resolution: 'DNS',
      ports: [{ number: EGRESS_PORT, name: 'http', protocol: 'HTTP', targetPort: port }],
    }),
    resource(NETWORKING, 'DestinationRule', name, namespace, {
      host,
      exportTo: ['.'],
      trafficPolicy: {
        tls: { mode: 'SIMPLE', sni: host, subjectAltNames: [host], caCertificates: SYSTEM_ROOTS.filename },
      },
    }),
  ];
}
