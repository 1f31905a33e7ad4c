import { peakMegabytes, residentMegabytes } from '../test/support/memory.js';
import { startDriftgate, startServer } from './filter/contenders.js';
import { clientFor } from './filter/load.js';
import { allWork } from './filter/work.js';
import { median } from './statistics.js';

/** Each kind of work gets about the same bytes per second, within these rates. */
const BYTES_PER_SECOND = 500_000;
const [LEAST_RATE, MOST_RATE] = [1, 25];

/** Every kind of work at once, at a fixed rate. A wrong reply ends it. Gives driftgate's memory by the minute. */
export async function soak(minutes) {
  const server = await startServer(0);
  const driftgate = await startDriftgate(server.origin);
  const loads = [];
  try {
    for (const work of allWork(false)) {
      await server.teach(work);
      const rate = Math.min(
        MOST_RATE,
        Math.max(LEAST_RATE, BYTES_PER_SECOND / JSON.stringify(work.result).length),
      );
      loads.push({ rate, client: clientFor(driftgate.urlOf(work), work, work.guardedResult, 8) });
    }
    const samples = { requests: [], MB: [] };
    for (let minute = 1; minute <= minutes; minute++) {
      const done = await Promise.all(loads.map(({ client, rate }) => client.atRate(rate, 60_000)));
      driftgate.forgetLogs();
      samples.requests.push(done.flat().length);
      samples.MB.push(residentMegabytes(driftgate.pids[0]));
      console.error(
        `  minute ${minute}: ${samples.requests.at(-1)} requests, ${Math.round(samples.MB.at(-1))} MB`,
      );
    }
    // The first third is left out, as the heap and what is remembered grow to their bounds.
    const third = Math.ceil(minutes / 3);
    const [middle, last] = [samples.MB.slice(-2 * third).slice(0, third), samples.MB.slice(-third)].map(
      median,
    );
    samples['MB, last third ÷ middle third'] = [last / middle];
    samples['peak MB'] = [peakMegabytes(driftgate.pids[0])];
    return [{ work: `${minutes} minutes of mixed load, by the minute`, contender: 'driftgate', samples }];
  } finally {
    await Promise.all([...loads.map(({ client }) => client.close()), driftgate.stop(), server.stop()]);
  }
}
