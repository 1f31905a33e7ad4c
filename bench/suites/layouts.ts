import { join } from 'node:path';
import { scratchFolder } from '../../test/support/paths.js';
import { startDriftgate, startServer } from '../filter/contenders.js';
import { raceAll } from '../filter/race.js';
import { callWork, listWork } from '../filter/work.js';

/** Ways to put driftgate beside an Envoy. */
export async function run({ quick }) {
  const server = await startServer(0);
  const layouts = {
    'one process, TCP': {},
    'one process, Unix socket': { extproc: `unix:${join(scratchFolder(), 'extproc.sock')}` },
    'two processes, TCP': { replicas: 2 },
  };
  const contenders = [];
  try {
    for (const [name, layout] of Object.entries(layouts)) {
      contenders.push({ ...(await startDriftgate(server.origin, layout)), name });
    }
    const works = [
      listWork('middle', 'json', 'steady'),
      callWork('200 B', 200, 'json'),
      callWork('1 MB', 1e6, 'json'),
    ];
    return await raceAll(server, contenders, works, quick);
  } finally {
    await Promise.all([...contenders, server].map((each) => each.stop()));
  }
}
