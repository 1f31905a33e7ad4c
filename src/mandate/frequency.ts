/** From the most to the least frequent. */
export const FREQUENCIES = ['daily', 'weekly', 'biweekly', 'monthly', 'quarterly', 'annually'] as const;

export type Frequency = (typeof FREQUENCIES)[number];

const DAY_MS = 86_400_000;

const GAPS: Record<Frequency, { days: number } | { months: number }> = {
  daily: { days: 1 },
  weekly: { days: 7 },
  biweekly: { days: 14 },
  monthly: { months: 1 },
  quarterly: { months: 3 },
  annually: { months: 12 },
};

/** The earliest time of the payment after one made at `lastMs`. Months are those of the UTC calendar. */
export function nextAllowedAt(lastMs: number, frequency: Frequency): number {
  const gap = GAPS[frequency];
  if ('days' in gap) return lastMs + gap.days * DAY_MS;
  const next = new Date(lastMs);
  const day = next.getUTCDate();
  next.setUTCMonth(next.getUTCMonth() + gap.months);
  // 31 January and a month is the last day of February, not a day in March.
  if (next.getUTCDate() !== day) next.setUTCDate(0);
  return next.getTime();
}
