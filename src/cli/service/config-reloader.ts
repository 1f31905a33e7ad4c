import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { messageOf } from '../../base/error.js';
import { largestMessageBytes, type Config } from '../../config/config.js';
import { loadConfig, type ConfigOptions } from '../../config/load.js';
import type { Metrics } from '../../evidence/metrics.js';
import type { FileWatcher } from '../../files/watcher.js';

/** What is used once, at the start. */
const FIXED_AT_START: Record<string, (config: Config) => unknown> = {
  listen: ({ listen }) => listen,
  tls: ({ tls }) => tls,
  stateDir: ({ stateDir }) => stateDir,
  admin: ({ adminToken }) => adminToken,
  gate: ({ gate }) => gate,
  'limits.maxHeldBytes': ({ limits }) => limits.maxHeldBytes,
  'limits.maxSpoolBytes': ({ limits }) => limits.maxSpoolBytes,
  'mandates.store': ({ mandates }) => mandates?.store ?? 'sqlite',
  'mandates.storeEnv': ({ mandates }) => mandates?.storeEnv,
  'mandates.signingKeyFile': ({ mandates }) => mandates?.signingKeyFile,
};

export interface ReloaderOptions {
  readonly options: ConfigOptions;
  readonly atStart: Config;
  readonly apply: (config: Config) => Promise<void>;
  readonly log: Logger;
  readonly metrics: Metrics;
}

/** Puts each edit of the config file in force. One that is refused leaves the last good config. */
export class ConfigReloader {
  /** Why the file as it stands is not in force. */
  problem: string | undefined;
  #reloading = Promise.resolve();

  constructor(private readonly setup: ReloaderOptions) {}

  /** The result ends the watch. */
  watch(watcher: FileWatcher): () => Promise<void> {
    const { file, stamp } = this.setup.atStart;
    const reload = () => (this.#reloading = this.#reload());
    const unwatch =
      file === undefined || stamp === undefined ? undefined : watcher.watch(file, stamp, reload);
    return () => {
      unwatch?.();
      return this.#reloading;
    };
  }

  async #reload(): Promise<void> {
    const { options, atStart, apply, log, metrics } = this.setup;
    try {
      const config = await loadConfig({ ...options, file: atStart.file });
      await apply(config);
      this.problem = undefined;
      log.info({ assets: config.assets.size }, 'config reloaded');
      const keys = keysNeedingRestart(atStart, config);
      if (keys.length > 0) log.warn({ keys }, 'some changes take effect only after a restart');
    } catch (caught) {
      this.problem = messageOf(caught);
      log.error({ error: this.problem }, 'config refused; keeping the last good one');
    }
    metrics.configReloadOk.set(Number(this.problem === undefined));
  }
}

function keysNeedingRestart(before: Config, after: Config): string[] {
  const changed = Object.entries(FIXED_AT_START)
    .filter(([, read]) => !isDeepStrictEqual(read(before), read(after)))
    .map(([key]) => key);
  // gRPC's own limit was set to match.
  const raised = largestMessageBytes(after) > largestMessageBytes(before);
  return raised ? [...changed, 'limits.maxMessageBytes'] : changed;
}
