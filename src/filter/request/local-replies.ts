import type { RpcCall } from '../../mcp/request.js';
import type { Context } from '../context.js';
import type { LocalReply } from '../http.js';
import { mayCarryPayment, type Denial } from '../payment-gate.js';
import { REFUSAL_CODE, rpcError, rpcResponse, type Refusal } from '../refusal.js';

/** `refusals` go by the index of the call; a call without one fails because another in its batch did. */
export function refusalReply(context: Context, refusals: readonly (Refusal | undefined)[]): LocalReply {
  const first = refusals.find(Boolean) as Refusal;
  const withOthers = { class: first.class, message: `its batch was refused: ${first.message}` };
  return replyTo(context, (call, index) =>
    rpcError(call?.id, call ? (refusals[index] ?? withOthers) : first),
  );
}

export function denialReply(context: Context, denials: readonly Denial[]): LocalReply {
  return replyTo(context, (call, index) => {
    const { rule, message, detail } = (denials[index] ?? denials[0]) as Denial;
    const text = `driftgate: DENY ${rule}: ${message}`;
    const data = { verdict: 'DENY', rule, ...(detail !== undefined && { detail }) };
    if (call?.method !== 'tools/call') {
      return rpcResponse(call?.id, { error: { code: REFUSAL_CODE, message: text, data } });
    }
    // A result, not an error, so that the model sees the rule. Clients would hold structuredContent to the
    // tool's output schema, so the detail goes in _meta.
    const content = [{ type: 'text', text }];
    const result = { content, isError: true, resultType: 'complete', _meta: { 'driftgate/denial': data } };
    return rpcResponse(call.id, { result });
  });
}

function replyTo(
  context: Context,
  respond: (call: RpcCall | undefined, index: number) => string,
): LocalReply {
  const responses = context.request.calls.flatMap((call, i) =>
    call.id === undefined ? [] : respond(call, i),
  );
  if (responses.length === 0) return { status: 403, json: respond(undefined, 0) };
  return { status: statusOfRefusal(context), json: context.bodyOf(responses) };
}

/** Clients read an error best under 200, with two exceptions. */
export function statusOfRefusal(context: Context): number {
  // A legacy client ignores the body of a successful POST, and would wait on its stream for ever.
  const isLegacy =
    context.legacyStream !== undefined || (!context.acceptsEvents && /[?&]session_?id=/i.test(context.path));
  if (isLegacy) return 403;
  // At 200 a client takes this for an older server, and silently drops to `initialize`.
  return context.request.calls.some(({ method }) => method === 'server/discover') ? 502 : 200;
}

/** Headers that a ping would contradict. */
const SPEAKS_FOR_BODY = /^mcp-(method|name|param-)|^content-encoding$/;

/** What to forward in place of a refused request, so that the refusal reaches a legacy client on its stream. */
export function standInFor(context: Context, reply: LocalReply): Buffer | undefined {
  if (context.ids.length === 0 || context.acceptsEvents || reply.status !== 403) return undefined;
  if (mayCarryPayment(context.headers)) return undefined;
  if ([...context.headers.keys()].some((name) => SPEAKS_FOR_BODY.test(name))) return undefined;
  return context.legacyStream?.pingFor(reply.json);
}
