import { join } from 'node:path';
import { unzipSync } from 'node:zlib';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { driftgate } from './cli.js';
import { startEnvoy } from './envoy.js';
import { startService } from './gateway.js';
import { post } from './mcp-requests.js';
import { startMcpServer } from './mcp-server.js';
import { scratchFolder } from './paths.js';
import { mandatesConfig, payCall, PAYMENT_TOOLS, verdictOf } from './payments.js';
import { rotateKey } from '../../src/ledger/signing-key.js';

const ADMIN_TOKEN = 'a-token-for-the-admin-api-of-a-test';

function callsIn({ request, body }) {
  try {
    return [JSON.parse((request.headers['content-encoding'] ? unzipSync(body) : body).toString())].flat();
  } catch {
    return [];
  }
}

/** An MCP server that keeps in `paid` the arguments of each `pay` it receives. `answer` is its script. */
export function startPaymentServer() {
  return startMcpServer({ tools: PAYMENT_TOOLS }).then((server) => {
    const { reset } = server;
    function script(exchange) {
      const payments = callsIn(exchange).filter((call) => call?.params?.name === 'pay');
      server.paid.push(...payments.map(({ params }) => params.arguments));
      return server.answer?.(exchange);
    }
    server.reset = () => reset({ script, paid: [], answer: undefined });
    server.reset();
    return server;
  });
}

/**
 * Replicas of the service on one store, behind one Envoy, in front of `upstream`. Without `postgresUrl` the
 * store is SQLite. `config` adds to driftgate.yaml, and `envoy` goes to `startEnvoy`.
 */
export async function startPaymentGateway({ upstream, postgresUrl, replicas = 1, config = {}, envoy = {} }) {
  const signingKeyFile = join(scratchFolder(), 'shared.key');
  if (postgresUrl) await rotateKey(signingKeyFile);
  const env = { DRIFTGATE_ADMIN_TOKEN: ADMIN_TOKEN, ...(postgresUrl && { LEDGER_URL: postgresUrl }) };
  const mandates = mandatesConfig(postgresUrl && { storeEnv: 'LEDGER_URL', signingKeyFile });
  const lock = serialiseLock({ tools: PAYMENT_TOOLS });
  const services = await Promise.all(
    Array.from({ length: replicas }, () => startService({ lock, env, config: { mandates, ...config } })),
  );
  const envoys = [];
  const cli = (args, input = '') => driftgate(args, { cwd: services[0].folder, env, input });

  async function addEnvoy(settings) {
    const extproc = services.map(({ listen }) => listen.extproc);
    envoys.push(await startEnvoy({ extproc, upstream, ...envoy, ...settings }));
    return envoys.at(-1);
  }

  async function admin(path, body = undefined, token = ADMIN_TOKEN) {
    const response = await fetch(`${services[0].adminUrl}${path}`, {
      headers: { authorization: `Bearer ${token}` },
      ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
    });
    return { status: response.status, body: await response.json() };
  }

  const { url } = await addEnvoy({});
  return {
    url,
    services,
    addEnvoy,
    admin,
    cli,
    standing: async (id) => (await admin('/mandates')).body.mandates.find((mandate) => mandate.id === id),
    async receipts() {
      const lines = (await cli(['audit', 'export'])).stdout.trimEnd().split('\n');
      return lines.map((line) => JSON.parse(line));
    },
    /** `audit verify`, held to every checkpoint that any replica has logged. */
    async verify() {
      const log = services.flatMap(({ logs }) => logs.map((line) => JSON.stringify(line))).join('\n');
      return JSON.parse((await cli(['audit', 'verify', '--json', '--log', '-'], log)).stdout);
    },
    stop: () => Promise.all([...envoys, ...services].map((each) => each.stop())),
  };
}

/** Resolves to ALLOW, the rule that denied the payment, or the status of a reply that holds neither. */
export async function pay(url, args = {}, headers = {}) {
  const reply = await post(url, payCall(args), headers);
  return reply.status === 200 ? verdictOf(reply.message) : reply.status;
}

export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}
