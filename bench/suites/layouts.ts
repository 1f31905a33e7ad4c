import { join } from 'node:path';
import { scratchFolder } from '../../test/support/paths.js';
import { startDriftgate, startServer } from '../filter/contenders.js';
import { raceAll } from '../filter/race.js';
import { callWork, listWork } from '../filter/work.js';

/** Ways to put driftgate beside an Envoy. */
export async function run({ quick }) {
  const server = await startServer(0);
  const layouts = {
    'as generated': {},
    'Unix socket': { extproc: `unix:${join(scratchFolder(), 'extproc.sock')}` },
    'two processes': { replicas: 2 },
    'fewer messages': { wiring: 'buffered' },
    'fewer round trips': { edit: ({ extProc }) => (extProc.processing_mode.request_body_mode = 'STREAMED') },
    'all headers forwarded': { edit: ({ extProc }) => delete extProc.forward_rules },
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
