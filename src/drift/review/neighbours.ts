import { asRead } from './text-hints.js';

/** Another asset's tool. */
export interface Neighbour {
  readonly asset: string;
  readonly name: string;
}

/** Characters that pass for a Latin letter: Cyrillic, Greek and digits. */
const LOOKALIKES = new Map(
  Object.entries({
    a: 'аα',
    b: 'вβь',
    c: 'сϲ',
    d: 'ԁ',
    e: 'еε3',
    g: 'ɡ',
    h: 'һн',
    j: 'јϳ',
    k: 'кκ',
    l: 'iіιıӏ1|',
    m: 'м',
    n: 'пη',
    o: 'оο0',
    p: 'рρ',
    q: 'ԛ',
    s: 'ѕ5',
    t: 'тτ',
    u: 'υս',
    v: 'νѵ',
    w: 'ԝω',
    x: 'хχ',
    y: 'уγ',
  }).flatMap(([letter, others]) => others.split('').map((other) => [other, letter] as const)),
);

/** Equal for names that a hurried reader takes for the same. */
function skeleton(name: string): string {
  return asRead(name)
    .normalize('NFD')
    .toLowerCase()
    .replace(/[\p{M}\p{P}\s]/gu, '')
    .replace(/./gu, (character) => LOOKALIKES.get(character) ?? character)
    .replaceAll('rn', 'm');
}

type Index = Map<string, Neighbour[]>;

/** Tools of two assets are enough: whichever asset asks, one of them is another's. */
function addTo(index: Index, key: string, tool: Neighbour): void {
  const known = index.get(key);
  if (!known) index.set(key, [tool]);
  else if (known.length === 1 && known[0]?.asset !== tool.asset) known.push(tool);
}

/** The tools of other assets, indexed for hints. Build it once for a review. */
export class Neighbours {
  #byName: Index = new Map();
  #bySkeleton: Index = new Map();
  #ownAsset: string | undefined;

  constructor(tools: Iterable<Neighbour> = []) {
    for (const tool of tools) {
      addTo(this.#byName, tool.name, tool);
      addTo(this.#bySkeleton, skeleton(tool.name), tool);
    }
  }

  /** The same index without one asset's own tools, at no cost. */
  of(asset: string): Neighbours {
    const view = new Neighbours();
    view.#byName = this.#byName;
    view.#bySkeleton = this.#bySkeleton;
    view.#ownAsset = asset;
    return view;
  }

  /** A tool with this name, or else with one that looks like it. */
  resembling(name: string): Neighbour | undefined {
    return this.#find(this.#byName, name) ?? this.#find(this.#bySkeleton, skeleton(name));
  }

  /** Only names that can't be ordinary words count, such as `send_email` and `sendEmail`. */
  namedIn(text: string): Neighbour[] {
    if (this.#byName.size === 0) return [];
    return (asRead(text).match(/[\w-]+/g) ?? [])
      .filter((word) => /[_-]|[a-z][A-Z]/.test(word))
      .flatMap((word) => this.#find(this.#byName, word) ?? []);
  }

  #find(index: Index, key: string): Neighbour | undefined {
    return index.get(key)?.find(({ asset }) => asset !== this.#ownAsset);
  }
}
