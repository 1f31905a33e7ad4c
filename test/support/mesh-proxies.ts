// Stand-ins for the control planes of Istio and Envoy Gateway: each turns our resources into the config of a
// real Envoy, as that project's source does. test/long/envoy-gateway.test.ts uses the real translator.
import { envoyAddress } from '../../src/envoy/endpoint.js';
import { EXT_PROC_FILTER, ROUTER_FILTER, typed } from '../../src/envoy/filter-settings.js';

const onLoopback = (port) => envoyAddress({ host: '127.0.0.1', port });
const specOf = (resources, kind) => resources.find((resource) => resource.kind === kind).spec;

function cluster(name, port, isHttp2 = false) {
  const endpoints = [{ lb_endpoints: [{ endpoint: { address: onLoopback(port) } }] }];
  const options = isHttp2 && {
    'envoy.extensions.upstreams.http.v3.HttpProtocolOptions': typed('upstreams.http.v3.HttpProtocolOptions', {
      explicit_http_config: { http2_protocol_options: {} },
    }),
  };
  return {
    name,
    load_assignment: { cluster_name: name, endpoints },
    ...(options && { typed_extension_protocol_options: options }),
  };
}

/** Small buffers, WebSocket upgrades and retries are on, and /other has a route of its own. */
function bareProxy(serverPort) {
  const route = (name, prefix) => ({
    name,
    match: { prefix },
    route: { cluster: 'server', retry_policy: { retry_on: '5xx', num_retries: 2 } },
  });
  const routes = [route('other', '/other'), route('mcp', '/')];
  const manager = typed('filters.network.http_connection_manager.v3.HttpConnectionManager', {
    stat_prefix: 'mesh',
    upgrade_configs: [{ upgrade_type: 'websocket' }],
    route_config: { virtual_hosts: [{ name: 'all', domains: ['*'], routes }] },
    http_filters: [{ name: ROUTER_FILTER, typed_config: typed('filters.http.router.v3.Router') }],
  });
  const filters = [{ name: 'envoy.filters.network.http_connection_manager', typed_config: manager }];
  const listener = {
    address: onLoopback(0),
    per_connection_buffer_limit_bytes: 32_768,
    filter_chains: [{ filters }],
  };
  const clusters = [cluster('server', serverPort)];
  const config = { static_resources: { listeners: [listener], clusters } };
  return { config, listener, manager, route: routes[1], clusters };
}

function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (typeof value === 'object' && key in target) merge(target[key], value);
    else target[key] = value;
  }
}

/**
 * Applies each patch. Of its match, only two things are evaluated: the listener's port, if `listenerPort` is
 * given, and the route's action.
 */
export function istioProxy(resources, ports, listenerPort = undefined) {
  const { config, listener, manager, route, clusters } = bareProxy(ports.server);
  const redirect = { name: route.name, match: { path: '/moved' }, redirect: { path_redirect: '/mcp' } };
  manager.route_config.virtual_hosts[0].routes.unshift(redirect);
  const targets = {
    LISTENER: listener,
    NETWORK_FILTER: listener.filter_chains[0].filters[0],
    HTTP_ROUTE: route,
  };
  for (const { applyTo, match, patch } of specOf(resources, 'EnvoyFilter').configPatches) {
    if (listenerPort && (match.listener?.portNumber ?? listenerPort) !== listenerPort) continue;
    // A VirtualService, and so a redirect, never applies to inbound traffic.
    const meetsRedirects = applyTo === 'HTTP_ROUTE' && match.context !== 'SIDECAR_INBOUND';
    if (meetsRedirects && match.routeConfiguration.vhost.route?.action !== 'ROUTE')
      merge(redirect, patch.value);
    if (patch.operation === 'INSERT_BEFORE') manager.http_filters.splice(-1, 0, patch.value);
    else merge(targets[applyTo], patch.value);
  }
  const { host } = specOf(resources, 'DestinationRule');
  clusters.push(cluster(`outbound|9002||${host}`, ports.filter, true));
  return config;
}

export function envoyGatewayProxy(resources, ports) {
  const { config, listener, manager, route, clusters } = bareProxy(ports.server);
  const { metadata, spec } = resources.find(({ kind }) => kind === 'HTTPRoute');
  const [{ filters, timeouts }] = spec.rules;
  const [extProc] = specOf(resources, 'EnvoyExtensionPolicy').extProc;
  const { request, response, allowModeOverride } = extProc.processingMode;

  listener.per_connection_buffer_limit_bytes = Number(
    specOf(resources, 'ClientTrafficPolicy').connection.bufferLimit,
  );
  clusters.push(cluster('filter', ports.filter, true));
  manager.http_filters.unshift({
    name: EXT_PROC_FILTER,
    disabled: true,
    typed_config: typed('filters.http.ext_proc.v3.ExternalProcessor', {
      grpc_service: { envoy_grpc: { cluster_name: 'filter' }, timeout: '10s' },
      failure_mode_allow: extProc.failOpen,
      message_timeout: extProc.messageTimeout,
      allow_mode_override: allowModeOverride,
      request_attributes: request.attributes,
      processing_mode: {
        request_header_mode: 'SEND',
        request_body_mode: request.body.toUpperCase(),
        response_header_mode: 'SEND',
        response_body_mode: response.body.toUpperCase(),
      },
    }),
  });
  merge(route, {
    name: `httproute/${metadata.namespace}/${metadata.name}/rule/0/match/0/*`,
    route: {
      timeout: timeouts.request,
      retry_policy: { num_retries: specOf(resources, 'BackendTrafficPolicy').retry.numRetries },
    },
    request_headers_to_remove: filters[0].requestHeaderModifier.remove,
    request_headers_to_add: filters[0].requestHeaderModifier.set.map(({ name, value }) => ({
      header: { key: name, value },
      append_action: 'OVERWRITE_IF_EXISTS_OR_ADD',
    })),
    typed_per_filter_config: {
      [EXT_PROC_FILTER]: { '@type': 'type.googleapis.com/envoy.config.route.v3.FilterConfig', config: {} },
    },
  });
  return config;
}
