import { Agent } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { KEPT, LOCK, startDriftedServer } from './drifted.js';
import { startEnvoy } from './envoy.js';
import { eventually } from './eventually.js';
import { startService } from './gateway.js';
import { rpc, send } from './mcp-requests.js';

/** Two replicas behind one Envoy, in front of a server that has drifted. */
export async function startReplicas() {
  const server = await startDriftedServer();
  const replicas = await Promise.all([0, 1].map(() => startService({ lock: LOCK })));
  const envoy = await startEnvoy({
    upstream: server.origin,
    extproc: replicas.map(({ listen }) => listen.extproc),
  });
  const whenHealthy = (count) =>
    eventually(async () => expect(await envoy.stat('cluster.driftgate.membership_healthy')).toBe(count));

  return {
    server,
    replicas,
    url: envoy.url,

    /** Lists tools without a pause while each replica is restarted `rounds` times, and counts the outcomes. */
    async restartUnderLoad({ signal, rounds, connections }) {
      const agent = new Agent({ keepAlive: true });
      const outcomes = { filtered: 0, failed: 0, wrong: 0 };
      let isOver = false;
      async function list() {
        server.format = server.requestCount % 2 ? 'json' : 'events';
        const reply = await send(envoy.url, { agent, body: rpc('tools/list') }).catch(() => undefined);
        if (/keys|added/.test(reply?.text)) return 'wrong';
        if (reply?.status !== 200) return 'failed';
        return isDeepStrictEqual(reply.message?.result?.tools, KEPT) ? 'filtered' : 'wrong';
      }
      const load = Array.from({ length: connections }, async () => {
        while (!isOver) outcomes[await list()]++;
      });
      try {
        for (const replica of Array(rounds).fill(replicas).flat()) {
          await eventually(async () => expect(await replica.metrics()).toMatch(/result="drifted"} [1-9]\d/));
          await replica.kill(signal);
          await whenHealthy(1);
          await replica.start();
          await whenHealthy(2);
        }
      } finally {
        isOver = true;
        await Promise.all(load);
        agent.destroy();
      }
      return outcomes;
    },

    stop: () => Promise.all([envoy, server, ...replicas].map((part) => part.stop())),
  };
}
