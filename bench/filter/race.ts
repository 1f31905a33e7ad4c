import { residentMegabytes } from '../../test/support/memory.js';
import { percentile, sum } from '../statistics.js';
import { clientFor, WrongReply } from './load.js';
import { cpuMicros } from './usage.js';
import { callWork, listWork } from './work.js';

const CONNECTIONS = 16;
/** Latency is measured at this share of what the slowest of our own contenders can take. */
const LATENCY_LOAD = 0.3;
/** A peer below this share of that contender's rate takes part in every third round. */
const FAR_SLOWER = 0.25;

/** Each round starts with another of them. */
export const inTurn = (all, round) => all.map((_, index) => all[(index + round) % all.length]);

/** Runs each piece of work on all contenders in turn, and gives a row for each pair. */
export async function raceAll(server, contenders, works, quick) {
  const { rounds, ms } = quick ? { rounds: 2, ms: 400 } : { rounds: 9, ms: 400 };
  await warmUp(server, contenders, quick ? 2000 : 20_000);
  const rows = [];
  // The variations of a list are compared with each other, so they take turns too.
  const heatOf = ({ name, variation }) => name.replace(`, ${variation}`, '');
  for (const heat of new Set(works.map(heatOf))) {
    console.error(`  ${heat}`);
    const races = [];
    for (const work of works.filter((work) => heatOf(work) === heat)) {
      await server.teach(work);
      races.push({ work, entrants: await enter(work, contenders, ms) });
    }
    for (let round = 0; round < rounds; round++) {
      for (const { entrants } of inTurn(races, round)) await runRound(entrants, round, ms);
    }
    for (const { work, entrants } of races) rows.push(...(await finish(work, entrants)));
  }
  return rows;
}

/** By count, since that is what V8 optimises by: in equal times a slower contender would stay colder. */
async function warmUp(server, contenders, requests) {
  for (const work of [listWork('small', 'json', 'steady'), callWork('200 B', 200, 'events')]) {
    await server.teach(work);
    for (const contender of contenders.filter(({ pids, isPeer }) => pids && !isPeer)) {
      const client = clientFor(contender.urlOf(work), work, work.result, CONNECTIONS);
      for (let sent = 0; sent < requests / 2;) sent += (await client.flatOut(200)).count;
      await client.close();
    }
  }
}

async function enter(work, contenders, ms) {
  const entrants = [];
  for (const contender of contenders) {
    const own = contender.strips ? work.guardedResult : work.result;
    // A peer may strip drift, or only report it.
    const expected = contender.isPeer ? [work.result, work.guardedResult] : own;
    const client = clientFor(contender.urlOf(work), work, expected, CONNECTIONS);
    try {
      await client.send();
      entrants.push({ contender, client, warm: await client.flatOut(ms), samples: {}, latencies: [] });
    } catch (error) {
      await client.close();
      if (!contender.isPeer || !(error instanceof WrongReply)) throw error;
      console.error(`    ${contender.name} is left out: ${error.message}`);
    }
  }
  return entrants;
}

async function runRound(entrants, round, ms) {
  const slowest = Math.min(
    ...entrants.filter(({ contender }) => !contender.isPeer).map(({ warm }) => warm.perSecond),
  );
  for (const entrant of inTurn(entrants, round)) {
    // The last replies of a slow contender can take many seconds to come.
    if (entrant.warm.perSecond < FAR_SLOWER * slowest && round % 3 !== 0) continue;
    // A peer that can't take the common rate gets the same share of its own.
    const rate = LATENCY_LOAD * Math.min(slowest, entrant.warm.perSecond);
    const { latencies, ...figures } = await measure(entrant, rate, ms);
    entrant.latencies.push(...latencies);
    for (const [name, value] of Object.entries(figures)) (entrant.samples[name] ??= []).push(value);
  }
}

async function finish(work, entrants) {
  await Promise.all(entrants.map(({ client }) => client.close()));
  // One round has too few requests for a p99.
  return entrants.map(({ contender, samples, latencies }) => ({
    work: work.name,
    contender: contender.name,
    samples: { ...samples, 'p99 ms': [percentile(latencies, 0.99)] },
  }));
}

async function measure({ contender: { pids = [], envoyPid, forgetLogs }, client }, rate, ms) {
  const cpu = () => [sum(pids.map(cpuMicros)), envoyPid ? cpuMicros(envoyPid) : 0];
  const before = cpu();
  const { count, perSecond } = await client.flatOut(ms);
  const [processor, envoy] = cpu().map((micros, index) => (micros - before[index]) / count);
  const latencies = await client.atRate(rate, ms / 2);
  forgetLogs?.();
  const isLocal = pids.length > 0;
  return {
    'req/s': perSecond,
    ...(isLocal && { 'processor µs': processor }),
    ...(envoyPid && { 'Envoy µs': envoy }),
    ...((isLocal || envoyPid) && { 'all µs': processor + envoy }),
    'at req/s': rate,
    'p50 ms': percentile(latencies, 0.5),
    latencies,
    ...(isLocal && { MB: sum(pids.map(residentMegabytes)) }),
  };
}
