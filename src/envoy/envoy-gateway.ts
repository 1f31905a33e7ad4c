import type { Origin } from './endpoint.js';
import {
  bufferBytes,
  EXT_PROC_FILTER,
  FILTER_RETRY,
  JWT_FILTER,
  MAX_OPEN_REQUESTS,
  MESSAGE_TIMEOUT,
  NO_RETRIES,
  REQUEST_ATTRIBUTES,
  RETRY_HEADERS,
  STREAM_IDLE_TIMEOUT,
} from './filter-settings.js';
import { resource, serviceOf, type MeshSettings } from './kubernetes.js';

const GATEWAY_API = 'gateway.networking.k8s.io';
const ENVOY_GATEWAY = 'gateway.envoyproxy.io';

export interface EnvoyGatewaySettings extends MeshSettings {
  /** The MCP server's Service. */
  readonly service: string;
  readonly port: number;
  readonly hostname?: string | undefined;
  /** An existing Gateway in the namespace. Without one, a Gateway is generated. */
  readonly gateway?: string | undefined;
}

/** Envoy Gateway can't name an asset in metadata, so driftgate maps the names of its routes. */
export function routeNamePrefix({ namespace, name }: MeshSettings): string {
  return `httproute/${namespace}/${name}/`;
}

/**
 * By default these come behind ext_proc, which would charge calls that they refuse and see compressed replies.
 * They keep their own order: ahead of geoip or an extension, rbac would miss the headers that its rules deny by.
 */
const MOVED_AHEAD = [
  'wasm',
  'dynamic_modules',
  'geoip',
  'rbac',
  'local_ratelimit',
  'ratelimit',
  'compressor',
];

export const FILTER_ORDER = MOVED_AHEAD.map((filter) => ({
  name: `envoy.filters.http.${filter}`,
  before: EXT_PROC_FILTER,
}));

const circuitBreaker = {
  maxConnections: MAX_OPEN_REQUESTS,
  maxPendingRequests: MAX_OPEN_REQUESTS,
  maxParallelRequests: MAX_OPEN_REQUESTS,
};

export function envoyGatewayResources(settings: EnvoyGatewaySettings): object[] {
  const { name, namespace, gateway = name, egress } = settings;
  const policy = (kind: string, target: { kind: string; name: string }, spec: object) =>
    resource(`${ENVOY_GATEWAY}/v1alpha1`, kind, target.name, namespace, {
      targetRefs: [{ group: GATEWAY_API, ...target }],
      ...spec,
    });
  const route = { kind: 'HTTPRoute', name };
  const bytes = String(bufferBytes(settings.maxMessageBytes));
  const filterService = serviceOf(settings.extproc);

  // The policy comes before its route, so that the route is never up without it.
  return [
    ...(settings.gateway === undefined ? ownGateway(name, namespace) : []),
    policy(
      'ClientTrafficPolicy',
      { kind: 'Gateway', name: gateway },
      {
        connection: { bufferLimit: bytes },
        http2: { initialStreamWindowSize: bytes, initialConnectionWindowSize: bytes },
      },
    ),
    resource(`${GATEWAY_API}/v1beta1`, 'ReferenceGrant', `from-${namespace}`, filterService.namespace, {
      from: [{ group: ENVOY_GATEWAY, kind: 'EnvoyExtensionPolicy', namespace }],
      to: [{ group: '', kind: 'Service', name: filterService.name }],
    }),
    policy('EnvoyExtensionPolicy', route, {
      extProc: [extProc({ ...filterService, port: settings.extproc.port })],
    }),
    policy('BackendTrafficPolicy', route, {
      circuitBreaker,
      retry: { numRetries: 0 },
      timeout: { http: { streamIdleTimeout: STREAM_IDLE_TIMEOUT } },
    }),
    ...(egress ? egressResources(egress, name, namespace) : []),
    resource(`${GATEWAY_API}/v1`, 'HTTPRoute', name, namespace, httpRoute(settings, gateway)),
  ];
}

function extProc(backend: object): object {
  const { base, max } = FILTER_RETRY.backOffMs;
  return {
    backendRefs: [backend],
    backendSettings: {
      circuitBreaker: {
        ...circuitBreaker,
        maxParallelRetries: MAX_OPEN_REQUESTS,
      },
      retry: {
        numRetries: FILTER_RETRY.attempts,
        retryOn: { triggers: FILTER_RETRY.on },
        // Envoy Gateway's translator needs both, though its schema doesn't.
        perRetry: { backOff: { baseInterval: `${base}ms`, maxInterval: `${max}ms` } },
      },
    },
    failOpen: false,
    messageTimeout: MESSAGE_TIMEOUT,
    processingMode: {
      allowModeOverride: true,
      request: { body: 'Buffered', attributes: REQUEST_ATTRIBUTES },
      response: { body: 'Streamed' },
    },
    metadata: { accessibleNamespaces: [JWT_FILTER] },
  };
}

function httpRoute({ name, service, port, hostname, egress }: EnvoyGatewaySettings, gateway: string): object {
  const backend = egress ? { group: ENVOY_GATEWAY, kind: 'Backend', name } : { name: service, port };
  const filters = [
    { type: 'RequestHeaderModifier', requestHeaderModifier: { remove: RETRY_HEADERS, set: [NO_RETRIES] } },
    ...(egress ? [{ type: 'URLRewrite', urlRewrite: { hostname: egress.host } }] : []),
  ];
  return {
    parentRefs: [{ name: gateway }],
    ...(hostname !== undefined && { hostnames: [hostname] }),
    // Every path is guarded, since a client may be redirected to any.
    rules: [{ backendRefs: [backend], filters, timeouts: { request: '0s' } }],
  };
}

function ownGateway(name: string, namespace: string): object[] {
  return [
    resource(`${ENVOY_GATEWAY}/v1alpha1`, 'EnvoyProxy', name, namespace, {
      filterOrder: FILTER_ORDER,
      // The default, a load balancer, would put the server on the internet.
      provider: { type: 'Kubernetes', kubernetes: { envoyService: { type: 'ClusterIP' } } },
    }),
    resource(`${GATEWAY_API}/v1`, 'Gateway', name, namespace, {
      gatewayClassName: 'eg',
      infrastructure: { parametersRef: { group: ENVOY_GATEWAY, kind: 'EnvoyProxy', name } },
      listeners: [{ name: 'http', protocol: 'HTTP', port: 80 }],
    }),
  ];
}

function egressResources({ host, port }: Origin, name: string, namespace: string): object[] {
  return [
    resource(`${ENVOY_GATEWAY}/v1alpha1`, 'Backend', name, namespace, {
      endpoints: [{ fqdn: { hostname: host, port } }],
    }),
    resource(`${GATEWAY_API}/v1`, 'BackendTLSPolicy', name, namespace, {
      targetRefs: [{ group: ENVOY_GATEWAY, kind: 'Backend', name }],
      validation: { hostname: host, wellKnownCACertificates: 'System' },
    }),
  ];
}
