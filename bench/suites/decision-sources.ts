import { faults, startA2d } from '../../test/support/a2d.js';
import { FLEET_KINDS, startFleet } from '../../test/support/fleet.js';
import { startGateway } from '../../test/support/gateway.js';
import { startServer } from '../filter/contenders.js';
import { toolsOf } from '../filter/lists.js';
import { clientFor } from '../filter/load.js';
import { listWork } from '../filter/work.js';
import { percentile } from '../statistics.js';

const LISTS_PER_SECOND = 100;
const PDP_TIMEOUT_MS = 250;
const SOURCES = ['cache', 'hybrid', 'remote-pdp'];
const PDPS = { 'at once': undefined, 'in 5 s': faults.after(5000) };

export async function run({ quick }) {
  return [...(await latencyRows(quick)), ...(await fleetRows(quick))];
}

/**
 * Each case is an asset of its own in each round, so that it starts with its circuit breaker closed. Then the worst
 * latency is the wait for the timeout, and the median is what the open breaker leaves of it.
 */
async function latencyRows(quick) {
  const { rounds, ms } = quick ? { rounds: 1, ms: 1500 } : { rounds: 3, ms: 4000 };
  const work = listWork('middle', 'json', 'steady');
  const cases = Object.keys(PDPS).flatMap((pdp) => SOURCES.map((source) => ({ pdp, source })));
  const runs = Array.from({ length: rounds + 1 }, (_, round) =>
    cases.map((each, index) => ({ ...each, round, id: `round${round}-case${index}` })),
  ).flat();

  const a2d = await startA2d({ tools: work.result.tools });
  const keepsAll = faults.body({ kept: work.result.tools.map(({ name }) => name) });
  for (const { id, pdp } of runs) a2d.asset(id).faults.validate = PDPS[pdp] ?? keepsAll;
  const server = await startServer(0);
  await server.teach(work);
  const gateway = await startGateway({
    upstream: server.origin,
    routes: runs.map(({ id }) => ({ prefix: `/${id}`, asset: id })),
    config: {
      a2d: { baseUrl: a2d.url, pdpTimeoutMs: PDP_TIMEOUT_MS },
      // Every list is in the sample, which is the worst case for `hybrid`.
      decision: { hybridSampleRate: 1 },
      assets: Object.fromEntries(runs.map(({ id, source }) => [id, { decision: { source } }])),
    },
  });
  try {
    for (const each of runs) {
      const client = clientFor(`${gateway.url}/${each.id}/mcp`, work, work.result, 64);
      each.latencies = await client.atRate(LISTS_PER_SECOND, ms).finally(client.close);
    }
  } finally {
    await Promise.all([gateway.stop(), server.stop(), a2d.stop()]);
  }

  return cases.map(({ pdp, source }) => {
    // Round 0 warms up.
    const measured = runs.filter((each) => each.round > 0 && each.pdp === pdp && each.source === source);
    const at = (share) => measured.map(({ latencies }) => percentile(latencies, share));
    return {
      work: `PDP answers ${pdp}, timeout ${PDP_TIMEOUT_MS} ms`,
      contender: source,
      samples: { 'p50 ms': at(0.5), 'p99 ms': at(0.99), 'worst ms': at(1) },
    };
  });
}

async function fleetRows(quick) {
  const { rounds, count } = quick ? { rounds: 1, count: 100 } : { rounds: 3, count: 1000 };
  const rows = [];
  for (const kind of FLEET_KINDS) {
    const fleet = await startFleet(kind, count, toolsOf('middle').slice(0, 50));
    const samples = { 'ready ms': [], 'peak MB': [] };
    try {
      for (let round = 0; round < rounds; round++) {
        const { readyMs, intact, peakMegabytes } = await fleet.restart();
        if (intact !== count) throw new Error(`${kind}: only ${intact} of ${count} lists came whole`);
        samples['ready ms'].push(readyMs);
        samples['peak MB'].push(peakMegabytes);
      }
    } finally {
      await fleet.stop();
    }
    rows.push({ work: `start ${count} assets of 50 tools, and list each`, contender: kind, samples });
  }
  return rows;
}
