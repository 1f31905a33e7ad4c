/** Within a tenth either way, so that replicas and assets drift apart. */
export function jittered(ms: number): number {
  return ms * (0.9 + 0.2 * Math.random());
}

/** The wait after that many failures in a row. */
export function backoffMs(failures: number, maxMs: number): number {
  return jittered(Math.min(maxMs, 250 * 2 ** (failures - 1)));
}
