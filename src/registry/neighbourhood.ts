import { isDeepStrictEqual } from 'node:util';
import type { HintContext } from '../drift/review/hints.js';
import { Neighbours } from '../drift/review/neighbours.js';
import type { Snapshot } from './data/snapshot.js';
import type { Db } from './data/tables.js';
import type { Versions } from './data/versions.js';

/** `stamp` changes when the names of another asset's tools do. */
export type StampedContext = HintContext & { readonly stamp: number };

interface KnownAsset {
  readonly version: number;
  readonly names: ReadonlySet<string>;
  /** How often its names have changed. */
  readonly changes: number;
}

/** The tool names of all assets in one index, so that hints for many assets cost no more than for one. */
export class Neighbourhood {
  readonly #assets = new Map<string, KnownAsset>();
  #changes = 0;
  #index: Neighbours | undefined;

  constructor(private readonly versions: Versions) {}

  /** Reads the assets that have a new version. Call it before `contextOf`. */
  async catchUp(db: Db): Promise<void> {
    for (const { id, version } of await this.versions.assets(db)) {
      if (this.#assets.get(id)?.version === version) continue;
      const names = new Set((await this.versions.at(db, id, version)).pinSet.tools.names());
      const known = this.#assets.get(id);
      const hasChanged = !isDeepStrictEqual(names, known?.names);
      this.#assets.set(id, { version, names, changes: (known?.changes ?? 0) + Number(hasChanged) });
      if (!hasChanged) continue;
      this.#changes++;
      this.#index = undefined;
    }
  }

  contextOf({ assetId, pinSet }: Snapshot): StampedContext {
    this.#index ??= new Neighbours(
      [...this.#assets].flatMap(([asset, { names }]) => [...names].map((name) => ({ asset, name }))),
    );
    return {
      stamp: this.#changes - (this.#assets.get(assetId)?.changes ?? 0),
      neighbours: this.#index.of(assetId),
      ownTools: new Set(pinSet.tools.names()),
    };
  }
}
