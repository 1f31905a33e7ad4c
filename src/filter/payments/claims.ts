import { DriftgateError } from '../../base/error.js';
import type { JsonObject } from '../../base/json.js';
import type { MandatePolicy, ToolMapping } from '../../config/mandates.js';
import type { PinSet } from '../../drift/pin-set.js';
import type { Claim } from '../../ledger/decide.js';
import { constantsOf, readPayment, recordedArguments } from '../../mandate/inline/mapping.js';
import type { SchemaFit } from '../../mandate/inline/schema-fit.js';
import { signedPayments, type FoundPayment } from '../../mandate/x402/index.js';
import type { ExactObject } from '../../mcp/exact-json.js';
import type { RpcCall } from '../../mcp/request.js';
import type { Asset } from '../../pins/asset.js';
import type { PaymentRequest } from '../payment-gate.js';
import { continuationKey } from './continuation.js';
import { fitOf, passesUnmapped } from './coverage.js';

/** `call` is an index of the request's calls; a payment in a header has none. */
export type PlacedClaim = Claim & { readonly call: number | undefined; readonly isSigned: boolean };

/** Bounds the receipts that one request can cause. */
const MAX_CLAIMS = 100;
const TOO_MANY = `a request may hold at most ${MAX_CLAIMS} payments`;
const MAX_QUOTED = 256;

/** Any other, such as `Arguments`, might be read by the server and not by us. */
const CALL_PARAMS = new Set(['name', 'arguments', '_meta', 'task', 'inputResponses', 'requestState']);

const unreadable = (message: string) => ({ rule: 'action', message }) as const;

function aboutCall(call: RpcCall | undefined): JsonObject {
  return {
    ...(call?.name !== undefined && { tool: call.name.slice(0, MAX_QUOTED) }),
    ...(call?.id !== undefined && { request_id: call.id.slice(0, MAX_QUOTED) }),
  };
}

function paramsOf(call: RpcCall): { args: ExactObject; requestState: string | null } {
  const params = call.params();
  for (const key of params.keys()) {
    if (CALL_PARAMS.has(key)) continue;
    throw new DriftgateError('input', `params has the unknown key ${JSON.stringify(key.slice(0, 64))}`);
  }
  const args = params.get('arguments') ?? new Map<string, never>();
  if (!(args instanceof Map)) throw new DriftgateError('input', 'the arguments are not an object');
  const requestState = params.get('requestState') ?? null;
  if (requestState === null || typeof requestState === 'string') return { args, requestState };
  throw new DriftgateError('input', 'requestState is not a string');
}

/** Finds what a request would pay, under one asset's mappings and pins. It never touches the store. */
export class ClaimReader {
  readonly #fits = new Map<string, SchemaFit>();

  constructor(
    private readonly asset: Asset,
    readonly policy: MandatePolicy,
    readonly pins: PinSet | undefined,
  ) {}

  read(request: PaymentRequest, nowMs: number): PlacedClaim[] {
    const whole = (message: string): PlacedClaim[] => [
      {
        call: undefined,
        isSigned: false,
        about: aboutCall(request.calls[0]),
        refusal: unreadable(message),
        final: true,
      },
    ];
    const claims: PlacedClaim[] = [];
    for (const [index, call] of request.calls.entries()) {
      const claim = call.method === 'tools/call' ? this.#ofCall(call) : undefined;
      if (claim) claims.push({ ...claim, call: index, isSigned: false });
      if (claims.length > MAX_CLAIMS) return whole(TOO_MANY);
    }
    try {
      for (const found of signedPayments(request, Math.floor(nowMs / 1000))) {
        const about = aboutCall(request.calls[found.call ?? 0]);
        claims.push({ ...this.#ofSigned(found, about), call: found.call, isSigned: true });
        if (claims.length > MAX_CLAIMS) return whole(TOO_MANY);
      }
    } catch (caught) {
      if (!(caught instanceof DriftgateError)) throw caught;
      if (!claims.some(({ refusal }) => refusal))
        return whole(`the request can't be read: ${caught.message}`);
    }
    return claims;
  }

  #ofCall(call: RpcCall): Claim | undefined {
    const { name } = call;
    const mapping = name === undefined ? undefined : this.policy.tools.get(name);
    if (name !== undefined && mapping) return this.#ofMappedCall(call, name, mapping);
    if (name !== undefined && passesUnmapped(this.policy, this.pins?.tools, name)) return undefined;
    const tool = JSON.stringify(name?.slice(0, MAX_QUOTED) ?? null);
    const refusal = unreadable(
      `the tool ${tool} is not mapped to a mandate, approved as read-only, or exempt`,
    );
    return { about: aboutCall(call), refusal, final: true };
  }

  #ofMappedCall(call: RpcCall, name: string, mapping: ToolMapping): Claim {
    const about: JsonObject = { ...aboutCall(call), constants: constantsOf(mapping) };
    const fit = this.#fits.getOrInsertComputed(name, () => fitOf(name, mapping, this.pins?.tools));
    try {
      const { args, requestState } = paramsOf(call);
      if (mapping.record.length > 0) about.record = recordedArguments(mapping, args);
      const doubt = fit.problems[0] ?? this.#driftOf(name);
      if (doubt !== undefined)
        return { about, refusal: unreadable(`the mapping can't be trusted: ${doubt}`) };
      const claim = { about, payment: readPayment(mapping, args, fit.amountMayBeText) };
      // A rehearsal doesn't wait for its outcomes, so it could miss the key of an honest call.
      if (requestState === null || this.policy.mode === 'shadow') return claim;
      return { ...claim, continuation: continuationKey(this.asset.id, claim, requestState) };
    } catch (caught) {
      if (!(caught instanceof DriftgateError)) throw caught;
      return { about, refusal: unreadable(caught.message) };
    }
  }

  /** In `enforce`, a restored tool stays callable unless it pays. Elsewhere only its input schema matters. */
  #driftOf(name: string): string | undefined {
    const changes = (this.asset.quarantine.changesOf('tool', name) ?? []).filter((change) =>
      this.asset.policy.mode === 'enforce'
        ? change !== 'metadata_changed'
        : change === 'input_schema_changed',
    );
    return changes.length > 0 ? `the tool has drifted (${changes.join(', ')})` : undefined;
  }

  #ofSigned(found: FoundPayment, about: JsonObject): Claim {
    if (!('payment' in found)) return { about, refusal: { rule: found.rule, message: found.message } };
    const { amount, currency, payee, until, once, record } = found.payment;
    return {
      about: { ...about, constants: ['audience', 'intent'], x402: record },
      payment: { money: { amount, currency }, payee_id: payee, until, once, ...this.policy.x402 },
    };
  }
}
