/** What was started, in that order. */
export type Stops = (() => unknown)[];

/** Last first. A failure is thrown at the end, since the other parts still have things to save and ports to free. */
export async function stopAll(stops: Stops): Promise<void> {
  const failures: unknown[] = [];
  for (const stop of stops.toReversed()) {
    try {
      await stop();
    } catch (caught) {
      failures.push(caught);
    }
  }
  if (failures.length > 0) throw failures[0];
}
