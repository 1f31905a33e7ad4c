import { fork } from 'node:child_process';
import { once } from 'node:events';
import { HEAP_ENV, HEAP_FLAGS, HAS_HEAP_FLAGS } from '../../src/cli/service/heap.js';
import { serialiseLock } from '../../src/pins/lock-file.js';
import { startEnvoy } from '../../test/support/envoy.js';
import { startService } from '../../test/support/gateway.js';
import { SIZES, toolsOf } from './lists.js';
import { pidListeningAt } from './usage.js';

/** Fixed, so that a peer can be started in front of it beforehand. */
export const SERVER_PORT = Number(process.env.BENCH_SERVER_PORT ?? 18080);

const ROUTES = SIZES.map((size) => ({ prefix: `/${size}`, asset: size }));

async function startChild(file, argument, options = {}) {
  const child = fork(new URL(file, import.meta.url), [String(argument)], options);
  const [address] = await once(child, 'message');
  return { child, address };
}

export async function startServer(port) {
  const { child, address } = await startChild('server.ts', port);
  return {
    origin: `http://127.0.0.1:${address}`,
    async teach({ name, format, result }) {
      child.send({ name, format, result });
      await once(child, 'message');
    },
    stop: () => child.kill(),
  };
}

const behind = (envoy) => ({ urlOf: (work) => `${envoy.url}/${work.size}/mcp`, envoyPid: envoy.pid });

export async function startDriftgate(upstream, { extproc = '127.0.0.1:0', replicas = 1, ...wiring } = {}) {
  const assets = Object.fromEntries(SIZES.map((size) => [size, { lock: `${size}.lock.json` }]));
  const files = Object.fromEntries(
    SIZES.map((size) => [assets[size].lock, serialiseLock({ tools: toolsOf(size) })]),
  );
  const services = await Promise.all(
    Array.from({ length: replicas }, () => startService({ config: { assets, listen: { extproc } }, files })),
  );
  const envoy = await startEnvoy({
    extproc: services.map(({ listen }) => listen.extproc),
    upstream,
    routes: ROUTES,
    ...wiring,
  });
  return {
    name: 'driftgate',
    ...behind(envoy),
    pids: services.map(({ pid }) => pid),
    strips: true,
    forgetLogs: () => services.forEach(({ logs }) => logs.splice(0)),
    stop: () => Promise.all([envoy, ...services].map((each) => each.stop())),
  };
}

async function startYardstick(name, kind, upstream, options = {}) {
  const { child, address } = await startChild('processor.ts', kind, options);
  const envoy = await startEnvoy({ extproc: address, upstream, routes: ROUTES });
  return { name, ...behind(envoy), pids: [child.pid], stop: () => Promise.all([envoy.stop(), child.kill()]) };
}

/** With Node's own heap and, where driftgate tunes its heap, tuned too, so that no ratio owes to that alone. */
export async function startYardsticks(kind, upstream) {
  const tuned = { execArgv: [...HEAP_FLAGS, ...process.execArgv], env: { ...HEAP_ENV, ...process.env } };
  return [
    await startYardstick(kind, kind, upstream),
    ...(HAS_HEAP_FLAGS ? [await startYardstick(`${kind}, tuned`, kind, upstream, tuned)] : []),
  ];
}

export async function startEnvoyAlone(upstream) {
  const envoy = await startEnvoy({ extproc: false, upstream, routes: ROUTES });
  return { name: 'Envoy alone', ...behind(envoy), stop: envoy.stop };
}

export async function startContenders(upstream, peers) {
  return [
    { name: 'server alone', urlOf: () => `${upstream}/mcp` },
    await startEnvoyAlone(upstream),
    ...(await startYardsticks('do-nothing', upstream)),
    ...(await startYardsticks('plain', upstream)),
    await startDriftgate(upstream),
    ...Object.entries(peers).map(([name, url]) => ({
      name,
      urlOf: () => url,
      pids: [pidListeningAt(url)].filter(Boolean),
      isPeer: true,
    })),
  ];
}
