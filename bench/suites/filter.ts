import { SERVER_PORT, startContenders, startServer } from '../filter/contenders.js';
import { clientFor, WrongReply } from '../filter/load.js';
import { cpuMicros, residentMegabytes } from '../filter/usage.js';
import { allWork } from '../filter/work.js';
import { percentile } from '../statistics.js';

const CONNECTIONS = 16;
/** Latency is measured at this share of what the slowest of our own contenders can take. */
const LATENCY_LOAD = 0.3;

export async function run({ quick, peers, only }) {
  const timing = quick ? { rounds: 2, ms: 400 } : { rounds: 3, ms: 1000 };
  // `reference` is the mandate gate's peer.
  const proxies = Object.fromEntries(Object.entries(peers).filter(([name]) => name !== 'reference'));
  const server = await startServer(Object.keys(proxies).length > 0 ? SERVER_PORT : 0);
  const contenders = await startContenders(server.origin, proxies);
  try {
    const rows = [];
    for (const work of allWork(quick).filter(({ name }) => only?.test(name) ?? true)) {
      console.error(`  ${work.name}`);
      await server.teach(work);
      // The first work also lets the JIT settle.
      rows.push(...(await race(work, contenders, timing, rows.length === 0 ? 4 * timing.ms : timing.ms / 3)));
    }
    return rows;
  } finally {
    await Promise.all([...contenders, server].map((each) => each.stop?.()));
  }
}

async function race(work, contenders, { rounds, ms }, warmUpMs) {
  const entrants = [];
  for (const contender of contenders) {
    const expected = contender.strips ? work.guardedResult : work.result;
    const client = clientFor(contender.urlOf(work), work, expected, CONNECTIONS);
    try {
      await client.send();
      entrants.push({ contender, client, warm: await client.flatOut(warmUpMs), samples: {} });
    } catch (error) {
      await client.close();
      if (!contender.isPeer || !(error instanceof WrongReply)) throw error;
      console.error(`    ${contender.name} is left out: ${error.message}`);
    }
  }

  const slowest = Math.min(
    ...entrants.filter(({ contender }) => !contender.isPeer).map(({ warm }) => warm.perSecond),
  );
  for (let round = 0; round < rounds; round++) {
    // Each round has another order, so that no contender always follows the same one.
    for (const index of entrants.keys()) {
      const entrant = entrants[(index + 2 * round) % entrants.length];
      // A peer that can't take the common rate gets the same share of its own.
      const rate = LATENCY_LOAD * Math.min(slowest, entrant.warm.perSecond);
      for (const [name, value] of Object.entries(await measure(entrant, rate, ms))) {
        (entrant.samples[name] ??= []).push(value);
      }
    }
  }
  await Promise.all(entrants.map(({ client }) => client.close()));
  return entrants.map(({ contender, samples }) => ({ work: work.name, contender: contender.name, samples }));
}

async function measure({ contender: { pid, envoyPid, logs }, client }, rate, ms) {
  const cpu = () => [pid, envoyPid].map((each) => (each ? cpuMicros(each) : 0));
  const before = cpu();
  const { count, perSecond } = await client.flatOut(ms);
  const [processor, envoy] = cpu().map((micros, index) => (micros - before[index]) / count);
  const latencies = await client.atRate(rate, ms / 2);
  logs?.splice(0);
  return {
    'req/s': perSecond,
    ...(pid && { 'processor µs': processor }),
    ...(envoyPid && { 'Envoy µs': envoy }),
    ...((pid || envoyPid) && { 'all µs': processor + envoy }),
    'at req/s': rate,
    'p50 ms': percentile(latencies, 0.5),
    'p99 ms': percentile(latencies, 0.99),
    ...(pid && { MB: residentMegabytes(pid) }),
  };
}
