const OFFSET_BASIS = 0xcbf29ce484222325n;
const PRIME = 0x100000001b3n;

export function fnv1a64(text: string): bigint {
  let hash = OFFSET_BASIS;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * PRIME);
  return hash;
}

/**
 * Whether a route is audited during one refresh window; all replicas agree. The window's number goes first,
 * since FNV's last bytes barely reach the high bits that are compared.
 */
export function isSampled(route: string, window: number, rate: number): boolean {
  return Number(fnv1a64(`${window} ${route}`) >> 11n) / 2 ** 53 < rate;
}
