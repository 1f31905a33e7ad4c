import { parseHostPort } from '../../src/config/address.js';
import { findEnvoy } from '../../src/envoy/binary.js';
import { parseEndpoint, parseOrigin } from '../../src/envoy/endpoint.js';
import { EXT_PROC_FILTER } from '../../src/envoy/filter-settings.js';
import { launchEnvoy } from '../../src/envoy/process.js';
import { standaloneConfig } from '../../src/envoy/standalone.js';
import { describeNeeding } from './requirements.js';

const say = (line) => process.stderr.write(`${line}\n`);

export const ENVOY_BIN = await findEnvoy({ env: process.env, onFetch: say }).catch((error) => {
  say(error.message);
  return undefined;
});

/** A `describe` for suites that run a real Envoy. */
export const describeWithEnvoy = (name, suite) => describeNeeding('Envoy', Boolean(ENVOY_BIN))(name, suite);

/** The parts of a generated config that tests change. */
function partsOf(config) {
  const [listener] = config.static_resources.listeners;
  const manager = listener.filter_chains[0].filters[0].typed_config;
  return {
    config,
    listener,
    manager,
    routes: manager.route_config.virtual_hosts[0].routes,
    extProc: manager.http_filters.find(({ name }) => name === EXT_PROC_FILTER).typed_config,
    filterCluster: config.static_resources.clusters[0],
    upstreamClusters: config.static_resources.clusters.slice(1),
  };
}

const waitingForHeaders = (modes, settings = {}) => {
  return ({ extProc }) => {
    delete extProc.send_body_without_waiting_for_header_response;
    Object.assign(extProc, settings);
    Object.assign(extProc.processing_mode, modes);
  };
};

const noTrailers = { request_trailer_mode: 'SKIP', response_trailer_mode: 'SKIP' };

/** Ways in which the owner of a mesh may have wired the filter. */
export const WIRINGS = {
  generated: () => undefined,
  /** As on Envoy Gateway: the filter may switch a reply to BUFFERED, and sees no trailers. */
  override: waitingForHeaders(noTrailers, { allow_mode_override: true }),
  /** Both bodies in chunks, and no override. */
  streamed: waitingForHeaders({ request_body_mode: 'STREAMED' }),
  /** Both bodies whole, and no override. */
  buffered: waitingForHeaders({ response_body_mode: 'BUFFERED' }),
  /** The filter can't enforce under this one. */
  noBodies: waitingForHeaders({ request_body_mode: 'NONE', response_body_mode: 'NONE', ...noTrailers }),
};

/** Starts a real Envoy on a whole bootstrap. */
export async function runEnvoy(config, { concurrency = 1 } = {}) {
  const log = [];
  const envoy = await launchEnvoy({
    binary: ENVOY_BIN,
    config,
    concurrency,
    onLog: (line) => log.push(line),
  });
  const scheme = config.static_resources.listeners[0].filter_chains[0].transport_socket ? 'https' : 'http';
  return {
    ...envoy,
    log,
    url: `${scheme}://${envoy.address}`,
    /** One of Envoy's counters or gauges, such as `cluster.driftgate.upstream_cx_total`. */
    async stat(name) {
      const { stats } = JSON.parse(await envoy.admin(`/stats?format=json&filter=^${name}$`));
      return stats.find((stat) => stat.name === name)?.value;
    },
  };
}

/**
 * Starts a real Envoy on a generated config, on a free port.
 *
 * - `extproc`: `host:port` or `unix:/path`, or a list of replicas; `false` leaves the filter out.
 * - `upstream` (a URL) and `asset`, or `routes: [{ prefix, upstream, asset, stripPrefix }]`.
 * - `wiring`: a key of WIRINGS. `edit(partsOf(config))` may change anything else.
 * - The rest are StandaloneSettings: `maxMessageBytes`, `jwt`, `listenTls`, `extprocTls`, `upstreamCa`.
 */
export async function startEnvoy({
  extproc,
  upstream = undefined,
  asset = undefined,
  routes = [{ prefix: '/', asset }],
  listen = '127.0.0.1:0',
  wiring = 'generated',
  edit = undefined,
  concurrency = undefined,
  ...settings
}) {
  const config = standaloneConfig({
    maxMessageBytes: 2 ** 25,
    ...settings,
    listen: parseHostPort(listen),
    extproc: [extproc || []].flat().map((replica) => parseEndpoint(replica, 'extproc')),
    routes: routes.map((route) => ({
      ...route,
      upstream: parseOrigin(String(route.upstream ?? upstream), 'upstream'),
    })),
  });
  const parts = partsOf(config);
  WIRINGS[wiring](parts);
  if (extproc === false) {
    parts.manager.http_filters = parts.manager.http_filters.filter(({ name }) => name !== EXT_PROC_FILTER);
  }
  edit?.(parts);
  return runEnvoy(config, { concurrency });
}
