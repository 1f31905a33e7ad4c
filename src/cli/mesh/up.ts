import { rootCertificates } from 'node:tls';
import { FREE_LISTENERS } from '../../api/address.js';
import { DriftgateError } from '../../base/error.js';
import type { Config } from '../../config/config.js';
import { loadConfig, type ConfigOptions } from '../../config/load.js';
import type { Mode } from '../../config/policy.js';
import { findEnvoy } from '../../envoy/binary.js';
import { parseEndpoint, parseOrigin } from '../../envoy/endpoint.js';
import { launchEnvoy } from '../../envoy/process.js';
import { standaloneConfig } from '../../envoy/standalone.js';
import type { Pem } from '../../envoy/tls.js';
import { readText } from '../../files/read.js';
import { createLog } from '../service/log.js';
import { untilSignalled } from '../service/signals.js';
import { startService } from '../service/start.js';
import { badFlag, listenAddress } from './flags.js';

export interface UpOptions {
  readonly upstream: string;
  readonly listen: string;
  readonly lock?: string;
  readonly config?: string;
  readonly mode?: Mode;
  readonly asset?: string;
  readonly fetchEnvoy?: boolean;
}

export async function up(options: UpOptions): Promise<void> {
  const { env } = process;
  const listen = listenAddress(options.listen);
  const upstream = parseOrigin(options.upstream, '--upstream');
  const configOptions: ConfigOptions = {
    file: options.config,
    lock: options.lock,
    mode: options.mode,
    listen: FREE_LISTENERS,
  };
  const config = await loadConfig(configOptions);
  const { asset, maxMessageBytes } = guardedAsset(config, options);
  const upstreamCa = upstream.tls ? await trustedRoots(env) : undefined;
  const binary = await findEnvoy({ env, onFetch: options.fetchEnvoy ? console.error : undefined });

  const log = createLog();
  const service = await startService({ config: configOptions, log });
  const signalled = untilSignalled();
  const envoy = await launchEnvoy({
    binary,
    config: standaloneConfig({
      listen,
      routes: [{ prefix: '/', upstream, asset }],
      upstreamCa,
      extproc: [parseEndpoint(service.listen.extproc, 'listen.extproc')],
      maxMessageBytes,
    }),
    onLog: (line) => log.error({ envoy: line }, 'Envoy reported an error'),
  }).catch(async (caught: unknown) => {
    await service.close();
    throw caught;
  });
  log.info({ listen: { envoy: envoy.address, ...service.listen } }, 'ready');

  const end = await Promise.race([signalled.then((signal) => ({ signal })), envoy.ended]);
  if (typeof end === 'string') {
    await service.close();
    throw new DriftgateError('unavailable', `Envoy ended: ${end}`);
  }
  log.info(end, 'stopping');
  await envoy.drain(() => service.close());
}

function guardedAsset({ assets, topLevel, tls }: Config, options: UpOptions) {
  if (tls.extproc) {
    throw new DriftgateError('input', 'tls.extproc is for an Envoy of your own: remove it, or run "serve"');
  }
  if (assets.size === 0) {
    throw new DriftgateError('input', 'there are no pins: run "driftgate pin URL" first, or give --lock');
  }
  const [onlyId] = assets.size === 1 ? assets.keys() : [];
  const settings = assets.get(options.asset ?? onlyId ?? topLevel.id);
  if (!settings) throw badFlag('--asset', `must be one of ${[...assets.keys()].slice(0, 20).join(', ')}`);
  return {
    asset: settings === topLevel ? undefined : settings.id,
    maxMessageBytes: settings.limits.maxMessageBytes,
  };
}

/** Those that Node trusts, so that a server that `pin` can read is one that `up` can reach. */
async function trustedRoots({ NODE_EXTRA_CA_CERTS: extra }: NodeJS.ProcessEnv): Promise<Pem> {
  return { inline_string: [...rootCertificates, extra ? await readText(extra) : ''].join('\n') };
}
