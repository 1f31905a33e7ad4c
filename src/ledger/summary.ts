/** The decisions that ended alike. */
export interface Tally {
  readonly mode: 'enforce' | 'shadow';
  readonly asset: string;
  readonly tool: string | null;
  readonly verdict: 'ALLOW' | 'DENY';
  readonly rule: string;
  readonly count: number;
  /** Of the latest. */
  readonly last: { readonly seq: number; readonly time: string; readonly reason?: string | undefined };
}

type DecisionReceipt = Pick<Tally, 'asset' | 'verdict' | 'rule'> &
  Tally['last'] & { readonly type: string; readonly tool?: string; readonly shadow?: true };

/** Counts the decisions in an export from a time on, denials first. */
export async function summarise(pages: AsyncIterable<readonly string[]>, sinceMs: number): Promise<Tally[]> {
  const since = new Date(sinceMs).toISOString();
  const tallies = new Map<string, Tally>();
  for await (const lines of pages) {
    for (const line of lines) {
      const receipt = JSON.parse(line) as DecisionReceipt;
      const { asset, tool = null, verdict, rule, seq, time, reason } = receipt;
      if (receipt.type !== 'decision' || time < since) continue;
      const kind = { mode: receipt.shadow ? 'shadow' : 'enforce', asset, tool, verdict, rule } as const;
      const key = JSON.stringify(kind);
      tallies.set(key, { ...kind, count: (tallies.get(key)?.count ?? 0) + 1, last: { seq, time, reason } });
    }
  }
  return [...tallies.values()].sort((a, b) => b.verdict.localeCompare(a.verdict) || b.count - a.count);
}
