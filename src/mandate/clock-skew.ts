/** How far the clock of whoever signs a mandate or a payment may run ahead of ours. */
export const CLOCK_SKEW_SEC = 300;
