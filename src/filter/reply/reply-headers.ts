import type { Finding } from '../../evidence/finding.js';
import { SUBJECT_ASKED_FOR, type Subject } from '../../mcp/reply.js';
import type { Context } from '../context.js';
import type { HeaderChanges, Headers } from '../http.js';
import type { Plan } from './reply-plan.js';
import { WARNING_HEADER, warningOf } from './warning-header.js';

const CACHE_HEADERS = [
  'cache-control',
  'expires',
  'etag',
  'last-modified',
  'surrogate-control',
  'cdn-cache-control',
];
const BODY_CHECKSUMS = ['content-md5', 'digest', 'content-digest', 'repr-digest'];

/** What the request asked for that is pinned. */
export function subjectsAskedFor({ request }: Context): Subject[] {
  return request.calls
    .map(({ method }) => SUBJECT_ASKED_FOR.get(method))
    .filter((subject) => subject !== undefined);
}

/** `mayDiffer`: the body was rewritten, or it is too early to know. */
export function enforcedHeaders(headers: Headers, plan: Plan, mayDiffer: boolean): HeaderChanges {
  const remove = [WARNING_HEADER];
  const set: Record<string, string> = {};
  if (plan.body === 'events' || plan.body === 'drop') remove.push('content-encoding');
  if (plan.body === 'drop' && plan.location !== undefined) set.location = plan.location;
  if (mayDiffer) {
    remove.push('content-length', ...BODY_CHECKSUMS);
    // A cached copy of what we filtered would hide a later approval.
    const cacheControl = headers.get('cache-control') ?? '';
    const isUncached = /no-store|no-cache/i.test(cacheControl) && !/max-?age|public/i.test(cacheControl);
    const hints = CACHE_HEADERS.filter(
      (name) => headers.has(name) && !(isUncached && name === 'cache-control'),
    );
    if (hints.length > 0) set['cache-control'] = 'no-store';
    remove.push(...hints.filter((name) => name !== 'cache-control'));
  }
  return { set, remove: remove.filter((name) => headers.has(name)) };
}

/** Without findings of this reply, the asset's last known ones stand in. */
export function warningHeaders(context: Context, findings: readonly Finding[] | undefined): HeaderChanges {
  const { judge } = context;
  const subjects: Subject[] =
    context.method === 'GET' && context.acceptsEvents ? ['tool'] : subjectsAskedFor(context);
  const warning = warningOf(
    findings ?? [...new Set(subjects)].flatMap((subject) => judge.lastFindings[subject]),
  );
  return warning === undefined ? { remove: [WARNING_HEADER] } : { set: { [WARNING_HEADER]: warning } };
}
