import { startDriftgate, startEnvoyAlone, startServer, startYardsticks } from '../filter/contenders.js';
import { clientFor } from '../filter/load.js';
import { callWork } from '../filter/work.js';
import { inTurn } from '../filter/race.js';
import { percentile } from '../statistics.js';

const SMALL_CALLS_PER_SECOND = 200;

const largeReplies = () => [
  callWork('10 MB replies', 1e7, 'json'),
  callWork('10 MB replies', 1e7, 'events'),
  callWork('10 MB replies, structured', 1e7, 'json', true),
];

/** How long small calls wait while 10 MB replies pass one after another. */
export async function run({ quick }) {
  const { rounds, ms } = quick ? { rounds: 1, ms: 1000 } : { rounds: 5, ms: 4000 };
  const server = await startServer(0);
  const contenders = [
    await startEnvoyAlone(server.origin),
    ...(await startYardsticks('do-nothing', server.origin)),
    await startDriftgate(server.origin),
  ];
  try {
    const rows = [];
    for (const large of largeReplies()) {
      const works = [callWork('200 B', 200, large.format), large];
      for (const work of works) await server.teach(work);
      const samples = contenders.map(() => ({
        'p50 ms': [],
        'p99 ms': [],
        'worst ms': [],
        '10 MB replies/s': [],
      }));
      for (let round = 0; round < rounds; round++) {
        for (const [index, contender] of inTurn([...contenders.entries()], round)) {
          const values = await measure(contender, works, ms);
          Object.values(samples[index]).forEach((list, column) => list.push(values[column]));
        }
      }
      const work = large.name.replace('call', 'small calls beside');
      rows.push(...contenders.map(({ name }, index) => ({ work, contender: name, samples: samples[index] })));
    }
    return rows;
  } finally {
    await Promise.all([...contenders, server].map((each) => each.stop()));
  }
}

async function measure(contender, works, ms) {
  const [small, large] = works.map((work, index) =>
    clientFor(contender.urlOf(work), work, work.result, index === 0 ? 16 : 1),
  );
  // Checking a large reply in full stalls the generator itself, so that is done before the clock runs.
  await large.send();
  large.checkLengthsOnly();
  await small.flatOut(ms / 4);
  const [latencies, { perSecond }] = await Promise.all([
    small.atRate(SMALL_CALLS_PER_SECOND, ms),
    large.flatOut(ms),
  ]);
  await Promise.all([small.close(), large.close()]);
  return [percentile(latencies, 0.5), percentile(latencies, 0.99), Math.max(...latencies), perSecond];
}
