import type { Clock } from '../../base/clock.js';
import type { MandatePolicy } from '../../config/mandates.js';
import { REST_OF_BATCH } from '../../ledger/decide.js';
import type { Ledger, Outcome } from '../../ledger/ledger.js';
import type { Refusal } from '../../mandate/inline/payment.js';
import type { Asset } from '../../pins/asset.js';
import type {
  Authorization,
  PaymentGate,
  PaymentGates,
  PaymentRequest,
  VerifiedIdentity,
} from '../payment-gate.js';
import { callerOf } from './caller.js';
import { ClaimReader, type PlacedClaim } from './claims.js';
import { continuationKey } from './continuation.js';
import { RequestIds } from './request-ids.js';
import { OutcomeWatcher } from './watcher.js';

/** A decision, with no receipt if the store failed. */
export interface Ruling {
  readonly seq?: number;
  readonly refusal: Refusal | undefined;
}

export interface PaymentObserver {
  decided(ruling: Ruling, context: { asset: string; mode: string; caller?: string; tool?: unknown }): void;
  storeFailed(caught: unknown): void;
}

export interface GateServices {
  readonly ledger: Pick<Ledger, 'decide' | 'conclude'>;
  readonly clock: Clock;
  readonly observer: PaymentObserver;
  /** Other processes may see other requests of the same session. */
  readonly hasReplicas: boolean;
}

/** The cause is for the operator's log, not for the client. */
const STORE_FAILED: Refusal = { rule: 'store', message: "the ledger can't be written, so nothing is paid" };
const PASS: Authorization = {};

class MandateGate implements PaymentGate {
  readonly enforcing: boolean;
  #reader: ClaimReader;

  constructor(
    private readonly services: GateServices,
    private readonly requestIds: RequestIds,
    private readonly asset: Asset,
    readonly policy: MandatePolicy,
  ) {
    this.enforcing = policy.mode === 'enforce';
    this.#reader = new ClaimReader(asset, policy, asset.pins);
  }

  callerOf(identity: VerifiedIdentity): string | undefined {
    return callerOf(this.policy.caller, identity);
  }

  async authorize(request: PaymentRequest): Promise<Authorization> {
    const { asset, policy } = this;
    if (this.#reader.pins !== asset.pins) this.#reader = new ClaimReader(asset, policy, asset.pins);
    const isReplyItsOwn = this.requestIds.note(request);
    const claims = this.#reader.read(request, this.services.clock());
    if (claims.length === 0) return PASS;

    const decided = this.#decide(claims, this.callerOf(request.identity));
    // A rehearsal holds nothing up, and neither does a refusal that the store can't change.
    if (this.enforcing) {
      const isFinal = claims.every((claim) => claim.refusal && claim.final);
      const rulings = isFinal ? claims.map(({ refusal }) => ({ refusal })) : await decided;
      if (rulings.some(({ refusal }) => refusal)) return { denials: denialsOf(request, claims, rulings) };
    }
    const charges = claims.map((claim, index) => ({
      seq: decided.then((rulings) => (rulings[index]?.refusal ? undefined : rulings[index]?.seq)),
      id: request.calls[claim.call ?? 0]?.id,
      isSigned: claim.isSigned,
      continuationFor: (requestState: string) => continuationKey(asset.id, claim, requestState),
    }));
    return { watcher: new OutcomeWatcher(charges, isReplyItsOwn, (outcome) => this.#conclude(outcome)) };
  }

  async #decide(claims: readonly PlacedClaim[], caller: string | undefined): Promise<Ruling[]> {
    const { ledger, observer } = this.services;
    const asset = this.asset.id;
    const rulings: Ruling[] = await ledger
      .decide({ asset, caller, book: this.enforcing ? 'real' : 'shadow', claims })
      .catch((caught: unknown) => {
        observer.storeFailed(caught);
        return claims.map(({ refusal = STORE_FAILED }) => ({ refusal }));
      });
    for (const [index, ruling] of rulings.entries()) {
      observer.decided(ruling, { asset, mode: this.policy.mode, caller, tool: claims[index]?.about.tool });
    }
    return rulings;
  }

  async #conclude(outcome: Outcome): Promise<void> {
    const { ledger, observer } = this.services;
    const written = ledger.conclude(outcome).catch((caught: unknown) => observer.storeFailed(caught));
    if (this.enforcing) await written;
  }
}

/** For each call its own refusal, else that of the whole request, else that it was in a refused batch. */
function denialsOf({ calls }: PaymentRequest, claims: readonly PlacedClaim[], rulings: readonly Ruling[]) {
  const byCall = new Map<number | undefined, Refusal & { detail?: { receipt: number } }>();
  for (const [index, { refusal, seq }] of rulings.entries()) {
    const call = claims[index]?.call;
    if (!refusal || refusal.rule === 'batch' || byCall.has(call)) continue;
    byCall.set(call, { ...refusal, ...(seq !== undefined && { detail: { receipt: seq } }) });
  }
  return Array.from(
    { length: Math.max(calls.length, 1) },
    (_, call) => byCall.get(call) ?? byCall.get(undefined) ?? REST_OF_BATCH,
  );
}

export function paymentGates(services: GateServices): PaymentGates {
  const gates = new WeakMap<Asset, MandateGate>();
  let requestIds: RequestIds | undefined;
  return (asset) => {
    const policy = asset.policy.mandates;
    if (!policy) return undefined;
    if (gates.get(asset)?.policy !== policy) {
      requestIds ??= new RequestIds(services.clock, services.hasReplicas);
      gates.set(asset, new MandateGate(services, requestIds, asset, policy));
    }
    return gates.get(asset);
  };
}
