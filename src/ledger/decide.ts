import type { JsonObject } from '../base/json.js';
import { sha256 } from '../base/sha256.js';
import { amountToJson } from '../mandate/inline/money.js';
import { breachOfTerms, rankOf, relevance, type Payment, type Refusal } from '../mandate/inline/payment.js';
import type { Account } from './account.js';
import type { Accounts } from './accounts.js';
import type { Chain } from './chain.js';
import { withoutLongExpired, type Holding } from './holdings.js';
import type { Book } from './tables.js';

/** One thing that a request would pay, or why it can't. `about` goes into its receipt. */
export type Claim = {
  readonly about: JsonObject;
  /** It resumes an earlier call, whose outcome must have left this key. */
  readonly continuation?: string;
} & (
  | { readonly payment: Payment; readonly refusal?: undefined }
  /** `final` when the caller's mandates can't change the answer. */
  | { readonly refusal: Refusal; readonly final?: boolean; readonly payment?: undefined }
);

/** All that one HTTP request would pay. It is allowed whole or not at all. */
export interface LedgerRequest {
  readonly asset: string;
  readonly caller: string | undefined;
  readonly book: Book;
  readonly claims: readonly Claim[];
}

export interface Decision {
  /** The receipt's number. */
  readonly seq: number;
  /** Absent for ALLOW. */
  readonly refusal: Refusal | undefined;
}

export const REST_OF_BATCH: Refusal = {
  rule: 'batch',
  message: 'another part of the request was denied, and a request is forwarded whole or not at all',
};

interface Judgement {
  readonly refusal?: Refusal;
  readonly mandate?: string;
  /** Present when the payment was charged to it. */
  readonly account?: Account;
}

const amountOf = (payment: Payment | undefined) => payment?.money?.amount ?? 0n;

export function onceKeyOf({ book }: LedgerRequest, { payment }: Claim): string | null {
  return payment?.once ? sha256(`${book} ${payment.once.key}`) : null;
}

function onceDigestOf({ caller }: LedgerRequest, { payment }: Claim): string | null {
  return payment?.once ? sha256(JSON.stringify([caller, payment.once.digest])) : null;
}

/** The mandate to which each once-only key is charged, with the digest of its payment. */
type Holder = { readonly mandate: string; readonly once_digest: string | null };

function lackOfMandate(caller: string | undefined, holding: Holding | undefined): Refusal {
  if (caller === undefined) return { rule: 'mandate', message: 'the request has no verified caller' };
  const lack = holding?.hasRevoked ? 'only revoked mandates' : 'no mandate';
  return { rule: 'mandate', message: `the caller ${JSON.stringify(caller)} has ${lack}` };
}

/** Charges the first mandate that allows the payment. A refusal is that of the one most nearly meant for it. */
async function judge(
  { accounts, chain }: Books,
  request: LedgerRequest,
  { holdings, continuations }: Known,
  claim: Claim,
  holder: Holder | undefined,
): Promise<Judgement> {
  if (claim.refusal && claim.final) return { refusal: claim.refusal };
  const holding = request.caller === undefined ? undefined : holdings.get(request.caller);
  if (!holding?.mandates.length) return { refusal: lackOfMandate(request.caller, holding) };
  if (claim.refusal) return { refusal: claim.refusal };
  if (claim.continuation !== undefined && !continuations.has(claim.continuation)) {
    const message = 'the server did not issue this requestState for this payment; make the call anew';
    return { refusal: { rule: 'action', message } };
  }
  if (holder && holder.once_digest !== onceDigestOf(request, claim)) {
    return { refusal: { rule: 'action', message: 'this nonce was already used for another payment' } };
  }

  const { payment } = claim;
  const mandates = holder
    ? holding.mandates.filter(({ id }) => id === holder.mandate)
    : withoutLongExpired(holding, chain.now);
  const tried = mandates.map((mandate) => ({ mandate, refusal: breachOfTerms(mandate, payment, chain.now) }));
  const inTerms = tried.filter(({ refusal }) => !refusal);
  await accounts.load(inTerms.map(({ mandate }) => mandate.id));
  for (const attempt of inTerms) {
    const { mandate } = attempt;
    if (holder) return { mandate: mandate.id };
    const account = await accounts.of(mandate.id, request.book);
    attempt.refusal = await account.refusalOf(mandate, amountOf(payment));
    if (attempt.refusal) continue;
    account.charge(amountOf(payment));
    return { mandate: mandate.id, account };
  }

  const [nearest] = tried
    .map(({ mandate, refusal }) => ({
      mandate: mandate.id,
      refusal: refusal as Refusal,
      relevance: relevance(mandate, payment, chain.now),
    }))
    .sort((a, b) => b.relevance - a.relevance || rankOf(b.refusal.rule) - rankOf(a.refusal.rule));
  const message = 'the mandate to which this payment was charged is revoked';
  return nearest ?? { refusal: { rule: 'mandate', message } };
}

function actionOf({ money, payee_id, audience, intent }: Payment, nowMs: number): JsonObject {
  const paid = money && { amount_minor: amountToJson(money.amount), currency: money.currency };
  return { ...paid, payee_id, audience, intent, at: Math.floor(nowMs / 1000) };
}

/** What a transaction writes to. */
export interface Books {
  readonly chain: Chain;
  readonly accounts: Accounts;
}

/** What was read in bulk for the requests of a transaction. */
interface Known {
  readonly holdings: ReadonlyMap<string, Holding>;
  readonly continuations: ReadonlySet<string>;
}

/** Judges a request, reserves what it pays, and appends a receipt for each claim. */
export async function decide(books: Books, request: LedgerRequest, known: Known): Promise<Decision[]> {
  const { chain, accounts } = books;
  const { asset, caller, book } = request;
  const judged: (Judgement & { claim: Claim })[] = [];
  const ownHolders = new Map<string, Holder>();
  for (const claim of request.claims) {
    const key = onceKeyOf(request, claim);
    const holder = key === null ? undefined : (accounts.holderOf(key) ?? ownHolders.get(key));
    const judgement = await judge(books, request, known, claim, holder);
    if (key !== null && judgement.account) {
      ownHolders.set(key, { mandate: judgement.account.mandate, once_digest: onceDigestOf(request, claim) });
    }
    judged.push({ ...judgement, claim });
  }

  const isDenied = judged.some(({ refusal }) => refusal);
  return judged.map(({ claim, mandate, account, refusal = isDenied ? REST_OF_BATCH : undefined }) => {
    const seq = chain.append('decision', {
      ...claim.about,
      asset,
      caller: caller ?? null,
      mandate: mandate ?? null,
      ...(claim.payment && { action: actionOf(claim.payment, chain.now) }),
      ...(book === 'shadow' && { shadow: true }),
      ...(refusal
        ? { verdict: 'DENY', rule: refusal.rule, reason: refusal.message }
        : { verdict: 'ALLOW', rule: '-', ...(!account && { repeat: true }) }),
    });
    if (refusal) account?.undo(amountOf(claim.payment));
    else if (account) {
      accounts.keep({
        seq,
        mandate: account.mandate,
        book,
        at: account.chargeTime,
        amount: String(amountOf(claim.payment)),
        once_key: onceKeyOf(request, claim),
        once_digest: onceDigestOf(request, claim),
      });
    }
    return { seq, refusal };
  });
}

/** Returns reservations, each with a receipt. The result has those that were still held. */
export async function release({ chain, accounts }: Books, reasons: ReadonlyMap<number, string>) {
  const charges = await accounts.release([...reasons.keys()]);
  return charges.map(({ seq: of, mandate, book, amount }) => {
    const released = { of, mandate, amount_minor: amountToJson(BigInt(amount)) };
    const reason = reasons.get(of) as string;
    const seq = chain.append('release', { ...released, reason, ...(book === 'shadow' && { shadow: true }) });
    return { seq, ...released };
  });
}
