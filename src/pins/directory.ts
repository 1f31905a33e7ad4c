import { LRUCache } from 'lru-cache';
import { DriftgateError } from '../base/error.js';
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
  #assets = new Map<string, LiveAsset>();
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
    directory.#assets = await directory.#withNewAssets(config);
    const problem = directory.assets.find((asset) => asset.problem !== undefined)?.problem;
    if (problem === undefined) return directory;
    await directory.close();
    throw new DriftgateError('input', problem);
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

  /** Puts a changed config in force; or rejects, with nothing changed. A broken lock file only affects its asset. */
  async apply(config: Config, added: (asset: Asset) => void): Promise<void> {
    const before = this.#assets;
    const after = await this.#withNewAssets(config);
    await inParallel(after.values(), async (asset) => {
      const problemBefore = before.get(asset.id)?.problem;
      if (before.has(asset.id)) await asset.reconfigure(config.assets.get(asset.id) as AssetSettings);
      else {
        void asset.refresh();
        added(asset);
      }
      const { id, problem, policy } = asset;
      if (policy.lock && problem && problem !== problemBefore) {
        this.services.log.error({ asset: id, error: problem }, 'lock file refused');
      }
    });
    this.#assets = after;
    this.#routing = routingOf(config);
    await closeAll([...before.values()].filter(({ id }) => !after.has(id)));
  }

  close(): Promise<void> {
    return closeAll(this.assets);
  }

  /** The config's assets in its order: those that are open already, and the others from disk. */
  async #withNewAssets({ assets }: Config): Promise<Map<string, LiveAsset>> {
    const opened = new Map<string, LiveAsset>();
    const failures: unknown[] = [];
    await inParallel(assets.values(), async (settings) => {
      if (this.#assets.has(settings.id) || failures.length > 0) return;
      try {
        opened.set(settings.id, await LiveAsset.open(settings, this.services));
      } catch (caught) {
        failures.push(caught);
      }
    });
    if (failures.length > 0) {
      await closeAll([...opened.values()]);
      throw failures[0];
    }
    return new Map(
      [...assets.keys()].map((id) => [id, (this.#assets.get(id) ?? opened.get(id)) as LiveAsset]),
    );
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

async function closeAll(assets: readonly LiveAsset[]): Promise<void> {
  await Promise.all(assets.map((asset) => asset.close()));
}

/** A few at a time, so that a thousand files are never in memory at once. */
async function inParallel<Item>(items: IterableIterator<Item>, work: (item: Item) => Promise<void>) {
  const worker = async () => {
    for (const item of items) await work(item);
  };
  await Promise.all(Array.from({ length: PARALLEL_OPENS }, worker));
}
