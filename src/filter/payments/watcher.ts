import { isJsonObject, type JsonObject } from '../../base/json.js';
import type { Outcome } from '../../ledger/ledger.js';
import { isHttpOffer, isOffer, isPaymentRequired } from '../../mandate/x402/index.js';
import type { ChargeWatcher } from '../payment-gate.js';

/** Before `input_required`, this error sent a call back until the user had visited a URL. */
const URL_ELICITATION_REQUIRED = -32042;

/** An allowed claim. */
export interface Charge {
  /** The number of its receipt; undefined if a rehearsal turns out not to have charged it. */
  readonly seq: Promise<number | undefined>;
  /** Of the call whose reply ends it, as JSON text. */
  readonly id: string | undefined;
  /** Whoever has seen a signed payment can settle it, so only an operator releases one. */
  readonly isSigned: boolean;
  continuationFor(requestState: string): string;
}

function outcomeOf(message: JsonObject): string {
  const { result, error } = message;
  if (!isJsonObject(result)) {
    return isJsonObject(error) && error.code === URL_ELICITATION_REQUIRED ? 'input_required' : 'rpc_error';
  }
  if (result.resultType === 'input_required') return 'input_required';
  if (isOffer(message)) return 'payment_required';
  return result.isError === true ? 'tool_error' : 'result';
}

function requestStateOf({ result }: JsonObject): string | undefined {
  return isJsonObject(result) && typeof result.requestState === 'string' ? result.requestState : undefined;
}

/** Writes one outcome for each charge of a request, and releases those that provably didn't execute. */
export class OutcomeWatcher implements ChargeWatcher {
  readonly #open: Set<Charge>;
  #status: number | undefined;

  constructor(
    private readonly charges: readonly Charge[],
    private readonly isReplyItsOwn: () => boolean,
    /** Never rejects. */
    private readonly conclude: (outcome: Outcome) => Promise<void>,
  ) {
    this.#open = new Set(charges);
  }

  replyHeaders(status: number, headers: ReadonlyMap<string, string>): Promise<void> {
    this.#status = status;
    return isHttpOffer(status, headers) ? this.#offered() : Promise.resolve();
  }

  /** Version 1 of x402 has its offer in the body. */
  unaddressed(message: () => JsonObject): Promise<void> {
    return this.#status === 402 && isPaymentRequired(message()) ? this.#offered() : Promise.resolve();
  }

  reply(id: string, message: () => JsonObject): Promise<void> {
    const answered = [...this.#open].filter((charge) => charge.id === id);
    if (answered.length === 0) return Promise.resolve();
    const response = message();
    const outcome = outcomeOf(response);
    return this.#settle(answered, outcome, this.#provesNoExecution(outcome), requestStateOf(response));
  }

  end(forwarded: boolean): void {
    const outcome = !forwarded ? 'not_forwarded' : (this.#status ?? 0) >= 300 ? 'http_error' : 'unknown';
    void this.#settle([...this.#open], outcome, !forwarded);
  }

  #offered(): Promise<void> {
    return this.#settle([...this.#open], 'payment_required', this.#provesNoExecution('payment_required'));
  }

  #provesNoExecution(outcome: string): boolean {
    // A settlement that fails after the tool ran is also answered with an offer.
    const asksFirst =
      outcome === 'input_required' ||
      (outcome === 'payment_required' && !this.charges.some(({ isSigned }) => isSigned));
    return asksFirst && this.isReplyItsOwn();
  }

  async #settle(
    charges: readonly Charge[],
    outcome: string,
    release: boolean,
    requestState?: string,
  ): Promise<void> {
    const details = this.#status === undefined ? undefined : { status: this.#status };
    const written = charges.map(async (charge) => {
      this.#open.delete(charge);
      const of = await charge.seq;
      if (of === undefined) return;
      const continuation = requestState === undefined ? undefined : charge.continuationFor(requestState);
      await this.conclude({ of, outcome, details, release: release && !charge.isSigned, continuation });
    });
    // The client's next try must find the budget back, and its state known. Other replies needn't wait for the disk.
    if (release || requestState !== undefined) await Promise.all(written);
  }
}
