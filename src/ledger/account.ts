import { breachOfFrequency, breachOfLimits, type Refusal, type Usage } from '../mandate/inline/payment.js';
import type { StoredMandate } from '../mandate/inline/stored-mandate.js';
import type { Book, Db, Tables } from './tables.js';

type Row = Tables['ledger_usage'];

/** What is held against one mandate in one book, within one transaction. */
export class Account implements Usage {
  spent: bigint;
  count: number;
  isChanged = false;
  #since: number;
  /** Charges of this transaction, which are not in the store yet. */
  #unsaved = 0;

  constructor(
    private readonly db: Db,
    private readonly key: { readonly mandate: string; readonly book: Book },
    private readonly now: number,
    saved: Row | undefined,
  ) {
    this.spent = BigInt(saved?.spent ?? 0);
    this.count = saved?.count ?? 0;
    this.#since = saved?.since ?? 0;
  }

  get mandate(): string {
    return this.key.mandate;
  }

  get row(): Row {
    return { ...this.key, spent: String(this.spent), count: this.count, since: this.#since };
  }

  /** The time of a new charge: within the sums, even by a clock that is behind another replica's. */
  get chargeTime(): number {
    return Math.max(this.now, this.#since + 1);
  }

  /** Why the mandate has no room for the amount. */
  async refusalOf(mandate: StoredMandate, amount: bigint): Promise<Refusal | undefined> {
    // Sums that still include old charges err on the safe side, so they are aged only when that matters.
    if (breachOfLimits(mandate, this, amount)) await this.age(mandate);
    const refusal = breachOfLimits(mandate, this, amount);
    if (refusal || mandate.frequency === undefined) return refusal;
    return breachOfFrequency(mandate, await this.#lastChargeTime(), this.now);
  }

  /** Takes out the charges that have left the mandate's period. Each is read once in its life. */
  async age({ period_sec }: StoredMandate): Promise<void> {
    const cutoff = period_sec === undefined ? 0 : this.now - period_sec * 1000;
    if (cutoff <= this.#since) return;
    const groups = await this.#charges()
      .select(({ fn }) => ['amount', fn.countAll<number>().as('times')])
      .where('at', '>', this.#since)
      .where('at', '<=', cutoff)
      .groupBy('amount')
      .execute();
    for (const { amount, times } of groups) this.#add(BigInt(amount), -times);
    this.#since = cutoff;
  }

  charge(amount: bigint): void {
    this.#add(amount, 1);
    this.#unsaved++;
  }

  /** Takes back a charge of this transaction. */
  undo(amount: bigint): void {
    this.#add(amount, -1);
    this.#unsaved--;
  }

  /** Takes out a charge that was deleted from the store. */
  release({ amount, at }: Tables['ledger_charges']): void {
    if (at > this.#since) this.#add(BigInt(amount), -1);
  }

  #add(amount: bigint, times: number): void {
    this.spent += amount * BigInt(times);
    this.count += times;
    this.isChanged = true;
  }

  async #lastChargeTime(): Promise<number | undefined> {
    if (this.#unsaved > 0) return this.now;
    return (await this.#charges().select('at').orderBy('at', 'desc').limit(1).executeTakeFirst())?.at;
  }

  #charges() {
    const { mandate, book } = this.key;
    return this.db.selectFrom('ledger_charges').where('mandate', '=', mandate).where('book', '=', book);
  }
}
