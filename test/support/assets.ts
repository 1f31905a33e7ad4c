import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAssetServices } from '../../src/cli/service/asset-services.js';
import { createLog } from '../../src/cli/service/log.js';
import { loadConfig } from '../../src/config/load.js';
import { LiveDirectory } from '../../src/pins/directory.js';
import { scratchFolder } from './paths.js';

/** Loads driftgate.yaml with that content, given as text or as an object. */
export function configFrom(content, folder = scratchFolder(), options = {}) {
  const file = join(folder, 'driftgate.yaml');
  writeFileSync(
    file,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return loadConfig({ file, ...options });
}

/** The value of one series in Prometheus's text format. */
export function sample(metrics, series) {
  const line = metrics.split('\n').find((each) => each.startsWith(`driftgate_${series} `));
  return line && Number(line.split(' ').at(-1));
}

/** The assets of a config, in this process, with no listener. */
export async function openAssets(content, { folder = scratchFolder(), env = {}, clock = Date.now } = {}) {
  const logs = [];
  const config = await configFrom(content, folder);
  const log = createLog({ write: (line) => logs.push(JSON.parse(line)) });
  const services = createAssetServices(config, { log, env, clock });
  const directory = await LiveDirectory.open(config, services);
  await directory.refresh();
  return {
    folder,
    logs,
    services,
    directory,
    asset: (assetId = undefined) => directory.resolve({ assetId }),
    evidence: () => logs.filter(({ msg }) => msg === 'evidence'),
    metric: async (series) =>
      sample(await services.metrics.render(directory.assets.map((asset) => asset.status())), series),
    apply: async (changed) => directory.apply(await configFrom(changed, folder), () => undefined),
    async close() {
      services.folder.close();
      await directory.close();
      await services.unapproved.flush();
      services.connections.close();
    },
  };
}
