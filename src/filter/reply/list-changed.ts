import type { PinSet } from '../../drift/pin-set.js';
import { paramOf, type RpcCall } from '../../mcp/request.js';
import { messageEvent } from '../../mcp/server-event.js';
import type { Context } from '../context.js';

const LISTS = ['tools', 'prompts'] as const;

function subscriptionOf({ request }: Context): RpcCall | undefined {
  return request.calls.find(({ method }) => method === 'subscriptions/listen');
}

/** Whether the reply stays open for whatever the server has to say, rather than to answer a request. */
export function isListening(context: Context): boolean {
  return (context.method === 'GET' && context.acceptsEvents) || subscriptionOf(context) !== undefined;
}

/** Tells a listening client that other pins are in force, so that it lists again. */
export class ListChangedNotifier {
  private pins: PinSet | undefined;

  constructor(private readonly context: Context) {
    this.pins = context.origin.asset.pins;
  }

  /** The events that are due. Envoy lets us speak only when the server does, so they ride on its next bytes. */
  take(): Buffer[] {
    const before = this.pins;
    const { pins } = this.context.origin.asset;
    if (pins === before) return [];
    this.pins = pins;
    const subscription = subscriptionOf(this.context);
    const params = subscription?.id
      ? `,"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":${subscription.id}}}`
      : '';
    return LISTS.filter((list) => pins?.[list]?.digest !== before?.[list]?.digest)
      .filter((list) => !subscription || asksFor(subscription, `${list}ListChanged`))
      .map((list) =>
        messageEvent(`{"jsonrpc":"2.0","method":"notifications/${list}/list_changed"${params}}`),
      );
  }
}

function asksFor(subscription: RpcCall, notification: string): boolean {
  const wanted = paramOf(subscription, 'notifications');
  return wanted instanceof Map && wanted.get(notification) === true;
}
