import { SERVER_PORT, startContenders, startServer } from '../filter/contenders.js';
import { raceAll } from '../filter/race.js';
import { allWork } from '../filter/work.js';

export async function run({ quick, peers, only }) {
  // `reference` is the mandate gate's peer.
  const proxies = Object.fromEntries(Object.entries(peers).filter(([name]) => name !== 'reference'));
  const server = await startServer(Object.keys(proxies).length > 0 ? SERVER_PORT : 0);
  const contenders = await startContenders(server.origin, proxies);
  try {
    const works = allWork(quick).filter(({ name }) => only?.test(name) ?? true);
    return await raceAll(server, contenders, works, quick);
  } finally {
    await Promise.all([...contenders, server].map((each) => each.stop?.()));
  }
}
