import type { AssetSettings } from '../config/config.js';

/** Finds an asset by the longest of the `routes` prefixes that an Envoy route's name begins with. */
export class RouteTable {
  readonly #owners = new Map<string, string>();
  readonly #lengths: number[];

  constructor(assets: Iterable<AssetSettings>) {
    for (const { id, routes } of assets) for (const prefix of routes) this.#owners.set(prefix, id);
    const lengths = new Set([...this.#owners.keys()].map((prefix) => prefix.length));
    this.#lengths = [...lengths].sort((a, b) => b - a);
  }

  assetOf(routeName: string): string | undefined {
    for (const length of this.#lengths) {
      const owner = this.#owners.get(routeName.slice(0, length));
      if (owner !== undefined) return owner;
    }
    return undefined;
  }
}
