import { DriftgateError } from '../../base/error.js';
import { hasForeignCharset, mediaOf } from '../../mcp/media-type.js';
import { codingOf, type Coding } from '../body/coding.js';
import { tooLarge } from '../body/held-bytes.js';
import type { Context } from '../context.js';
import type { Headers } from '../http.js';
import { unchecked, uncheckedBecause, type Refusal } from '../refusal.js';
import { guardedLocation } from './guarded-route.js';

/** What a reply's headers say should become of it in `enforce`. */
export type Plan =
  | { readonly body: 'pass' }
  | { readonly body: 'drop'; readonly location?: string }
  | { readonly body: 'refuse'; readonly refusal: Refusal }
  | { readonly body: 'events'; readonly coding: Coding | undefined }
  | JsonPlan;

export interface JsonPlan {
  readonly body: 'json';
  readonly coding: Coding | undefined;
  readonly declaredBytes: number;
  /** What becomes of a body that is labelled JSON and plainly isn't. */
  readonly onPage: 'pass' | 'drop' | 'refuse';
}

export function planReply(context: Context, headers: Headers, isLast: boolean): Plan {
  const status = Number(headers.get(':status'));
  const location = headers.get('location');
  if (status >= 300 && status < 400 && location !== undefined && context.isMcp) {
    const guarded = guardedLocation(location, context);
    if (guarded !== undefined) return { body: 'drop', location: guarded };
    return { body: 'refuse', refusal: unchecked('the server redirects off the guarded route') };
  }
  if (isLast) return { body: 'pass' };

  // No client takes a message from an error page, or from a reply to something that isn't MCP.
  const isPage = status >= 400 || !context.isMcp;
  const needsNoAnswer = status === 202 || (context.method !== 'GET' && context.ids.length === 0);
  const onPage = isPage ? 'pass' : needsNoAnswer ? 'drop' : 'refuse';
  const contentType = headers.get('content-type');
  const media = mediaOf(contentType);
  if (media === 'other') {
    if (onPage !== 'refuse') return { body: onPage };
    return { body: 'refuse', refusal: unchecked('the reply is neither JSON nor an event stream') };
  }

  try {
    const { maxMessageBytes } = context.origin.asset.policy.limits;
    if (hasForeignCharset(contentType)) throw new DriftgateError('input', 'its charset is not UTF-8');
    const declaredBytes = Number(headers.get('content-length')) || 0;
    if (media === 'json' && declaredBytes > maxMessageBytes) throw tooLarge(maxMessageBytes);
    const coding = codingOf(headers.get('content-encoding'), maxMessageBytes);
    return media === 'json' ? { body: media, coding, declaredBytes, onPage } : { body: media, coding };
  } catch (caught) {
    // A challenge or an error status means something even without its body.
    if (status >= 400) return { body: 'drop' };
    return { body: 'refuse', refusal: uncheckedBecause('reply', caught) };
  }
}
