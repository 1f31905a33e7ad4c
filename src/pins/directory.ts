import { LRUCache } from 'lru-cache';
import { DriftgateError, messageOf } from '../base/error.js';
import type { AssetSettings, Config } from '../config/config.js';
import type { AssetServices } from './asset-services.js';
import type { Asset, AssetDirectory, RouteIdentity } from './asset.js';
import { LiveAsset } from './live-asset.js';
import { RouteTable } from './route-table.js';
import { policyForUnknown, unknownAsset } from './unknown-asset.js';

const MAX_UNKNOWN_NAMES = 256;
const MAX_NAME_LENGTH = 200;
const PARALLEL_OPENS = 8;
/** How long the start waits for registries: briefly when every asset has pins from disk. */
const FIRST_FETCH_MS = { warm: 500, cold: 3000 };

/** The assets of the config in force. */
export class LiveDirectory implements AssetDirectory {
  readonly #assets = new Map<string, LiveAsset>();
  readonly #unknown = new LRUCache<string, Asset>({ max: MAX_UNKNOWN_NAMES });
  #routing: ReturnType<typeof routingOf>;

  private constructor(
    config: Config,
    private readonly services: AssetServices,
  ) {
    this.#routing = routingOf(config);
  }

  /** Rejects when a lock file or a saved quarantine can't be read. A registry's outage is no failure. */
  static async open(config: Config, services: AssetServices): Promise<LiveDirectory> {
    const directory = new LiveDirectory(config, services);
    const failures: unknown[] = [];
    await inParallel(config.assets.values(), async (settings) => {
      try {
        const asset = await LiveAsset.open(settings, services);
        directory.#assets.set(asset.id, asset);
        if (asset.problem !== undefined) throw new DriftgateError('input', asset.problem);
      } catch (caught) {
        failures.push(caught);
      }
    });
    if (failures.length === 0) return directory;
    await directory.close();
    throw failures[0];
  }

  get assets(): LiveAsset[] {
    return [...this.#assets.values()];
  }

  /** There are assets, and each refuses all traffic for want of pins. */
  get blocksEverything(): boolean {
    const blocks = ({ pins, policy }: LiveAsset) =>
      !pins &&
      policy.mode === 'enforce' &&
      policy.decision.source !== 'remote-pdp' &&
      !policy.failOpen.onSpecUnavailable;
    return this.#assets.size > 0 && this.assets.every(blocks);
  }

  /** Starts the background refreshes, and gives the registries a moment to answer. */
  async refresh(): Promise<void> {
    const { assets } = this;
    const waitMs = FIRST_FETCH_MS[assets.every(({ pins }) => pins) ? 'warm' : 'cold'];
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([
      Promise.all(assets.map((asset) => asset.refresh())),
      new Promise((resolve) => (timer = setTimeout(resolve, waitMs))),
    ]);
    clearTimeout(timer);
  }

  resolve({ assetId, routeName }: RouteIdentity): Asset {
    const { routes, defaultId } = this.#routing;
    const id = assetId ?? (routeName === undefined ? undefined : routes.assetOf(routeName)) ?? defaultId;
    return this.#assets.get(id) ?? this.#unknownAsset(id.slice(0, MAX_NAME_LENGTH));
  }

  /** Puts a changed config in force. An asset that fails is logged, and the others go on. */
  async apply(config: Config, added: (asset: Asset) => void): Promise<void> {
    await inParallel(config.assets.values(), async (settings) => {
      const log = this.services.log.child({ asset: settings.id });
      try {
        const problemBefore = this.#assets.get(settings.id)?.problem;
        const { problem } = await this.#put(settings, added);
        if (problem && problem !== problemBefore) log.error({ error: problem }, 'lock file refused');
      } catch (caught) {
        log.error({ error: messageOf(caught) }, 'the asset was not added');
      }
    });
    this.#routing = routingOf(config);
    const removed = this.assets.filter(({ id }) => !config.assets.has(id));
    for (const { id } of removed) this.#assets.delete(id);
    await Promise.all(removed.map((asset) => asset.close()));
  }

  async close(): Promise<void> {
    await Promise.all(this.assets.map((asset) => asset.close()));
  }

  async #put(settings: AssetSettings, added: (asset: Asset) => void): Promise<LiveAsset> {
    const known = this.#assets.get(settings.id);
    if (known) {
      await known.reconfigure(settings);
      return known;
    }
    const asset = await LiveAsset.open(settings, this.services);
    this.#assets.set(asset.id, asset);
    void asset.refresh();
    added(asset);
    return asset;
  }

  #unknownAsset(name: string): Asset {
    const known = this.#unknown.get(name);
    if (known) return known;
    const asset = unknownAsset(name, () => this.#routing.unknownPolicy, this.services);
    this.#unknown.set(name, asset);
    return asset;
  }
}

function routingOf(config: Config) {
  return {
    routes: new RouteTable(config.assets.values()),
    defaultId: config.topLevel.id,
    unknownPolicy: policyForUnknown(config),
  };
}

/** A few at a time, so that a thousand files are never in memory at once. */
async function inParallel<Item>(items: IterableIterator<Item>, work: (item: Item) => Promise<void>) {
  const worker = async () => {
    for (const item of items) await work(item);
  };
  await Promise.all(Array.from({ length: PARALLEL_OPENS }, worker));
}
