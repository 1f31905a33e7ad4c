import { Pool } from 'undici';
import { describeWithEnvoy } from '../support/envoy.js';
import { startGateway } from '../support/gateway.js';
import { MCP_HEADERS, rpc } from '../support/mcp-requests.js';
import { framed, resultText, startMcpServer, tool } from '../support/mcp-server.js';
import { serialiseLock } from '../../src/pins/lock-file.js';

const REQUESTS = 100_000;
const CONNECTIONS = 64;
const TEN_MINUTES = 600_000;

const steady = tool('steady');
const called = { content: [{ type: 'text', text: 'called steady' }] };
const formatOf = (id) => (id % 2 === 0 ? 'json' : 'events');

/** Each gives a request, and a test of its reply. Together they end a stream in every way that the filter can. */
const KINDS = [
  (id) => [
    rpc('tools/list', {}, id),
    (text) => text === framed(formatOf(id), resultText(id, { tools: [steady] })).body,
  ],
  (id) => [
    rpc('tools/call', { name: 'steady' }, id),
    (text) => text === framed(formatOf(id), resultText(id, called)).body,
  ],
  (id) => [
    rpc('tools/call', { name: 'added' }, id),
    (text) => text.includes(`"id":${id},"error":{"code":-31000`),
  ],
];

/** What a mesh gives a service when nobody tunes it. */
function withDefaultCluster({ filterCluster, extProc, config }) {
  delete filterCluster.circuit_breakers;
  delete Object.values(filterCluster.typed_extension_protocol_options)[0].common_http_protocol_options;
  delete extProc.grpc_service.retry_policy;
  delete config.layered_runtime;
}

async function underLoad(edit) {
  const server = await startMcpServer({
    script: ({ message: { id, method } }) =>
      framed(
        formatOf(id),
        resultText(id, method === 'tools/list' ? { tools: [steady, tool('added')] } : called),
      ),
  });
  const lock = serialiseLock({ tools: [steady] });
  const gateway = await startGateway({ upstream: server.origin, lock, envoy: { edit } });
  const pool = new Pool(gateway.url, { connections: CONNECTIONS });
  const failures = [];
  let sent = 0;

  async function keepSending() {
    while (sent < REQUESTS) {
      const id = sent++;
      const [message, isRight] = KINDS[id % KINDS.length](id);
      const reply = await pool.request({
        path: '/mcp',
        method: 'POST',
        headers: MCP_HEADERS,
        body: JSON.stringify(message),
      });
      const text = await reply.body.text();
      if (reply.statusCode !== 200 || !isRight(text)) failures.push(`${id}: ${reply.statusCode} ${text}`);
    }
  }

  try {
    await Promise.all(Array.from({ length: CONNECTIONS }, keepSending));
    const { stat } = gateway.envoy;
    return {
      failures: failures.slice(0, 5),
      answered: await stat('http.mcp.downstream_rq_2xx'),
      clientConnections: await stat('http.mcp.downstream_cx_total'),
      filterConnections: await stat('cluster.driftgate.upstream_cx_total'),
      goAways: await stat('cluster.driftgate.upstream_cx_close_notify'),
    };
  } finally {
    await Promise.all([pool.destroy(), gateway.stop(), server.stop()]);
  }
}

const FLAWLESS = { failures: [], answered: REQUESTS, clientConnections: CONNECTIONS, goAways: 0 };

describeWithEnvoy('100,000 requests over 64 connections', () => {
  test(
    'all succeed with the generated config',
    async () => {
      expect(await underLoad()).toMatchObject(FLAWLESS);
    },
    TEN_MINUTES,
  );

  test(
    "all succeed over one connection, with Envoy's default cluster settings",
    async () => {
      expect(await underLoad(withDefaultCluster)).toMatchObject({
        ...FLAWLESS,
        filterConnections: 1,
      });
    },
    TEN_MINUTES,
  );
});
