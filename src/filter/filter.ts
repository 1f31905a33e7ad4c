import type { Clock } from '../base/clock.js';
import type { Asset } from '../pins/asset.js';
import { ByteBudget } from './body/held-bytes.js';
import { Judge } from './judge/judge.js';
import { Memo } from './judge/memo.js';
import type { LegacyStream } from './legacy-stream.js';
import type { PaymentGates } from './payment-gate.js';

/** What all exchanges of one process share. */
export class Filter {
  readonly budget: ByteBudget;
  /** The open HTTP+SSE streams, by the POST target that each announced. */
  readonly legacyStreams = new Map<string, LegacyStream>();
  private readonly memo = new Memo();
  private readonly judges = new WeakMap<Asset, Judge>();

  constructor(
    readonly payments: PaymentGates,
    maxHeldBytes: number,
    private readonly clock: Clock,
    readonly onProbe: (nonce: string, asset: string) => void,
  ) {
    this.budget = new ByteBudget(maxHeldBytes);
  }

  /** A change of pins or policy drops all that was remembered under the old ones. */
  judgeOf(asset: Asset): Judge {
    const known = this.judges.get(asset);
    if (known && known.pins === asset.pins && known.policy === asset.policy) return known;
    known?.retire();
    const judge = new Judge(asset, this.memo, this.clock);
    this.judges.set(asset, judge);
    return judge;
  }
}
