import { z } from 'zod';
import { DriftgateError, messageOf } from '../../base/error.js';
import { isJsonObject } from '../../base/json.js';
import { NoReply, Session } from '../../client/session.js';
import { StreamableHttp } from '../../client/streamable-http.js';
import { describeFailure } from '../../client/target.js';
import { RpcError, type HttpTarget } from '../../client/transport.js';
import { PROBE_METHOD } from '../../filter/probe.js';
import { fail, type Check } from './check.js';

const short = z.string().max(200);

/** Whatever answers may be a server, so the answer is checked like any input. */
const reportSchema = z.object({
  version: short,
  asset: short,
  mode: z.enum(['enforce', 'warn', 'observe']),
  source: short,
  pins: z.object({ digest: short, tools: z.int() }).nullable(),
  quarantined: z.int(),
  gateCalls: z.boolean(),
  allowAddedTools: z.boolean(),
  failOpenWithoutPins: z.boolean(),
  mandates: z.enum(['off', 'shadow', 'enforce']),
  hasCaller: z.boolean(),
  wiring: z.object({ replyBodies: short.nullable(), canHoldHeaders: z.boolean() }),
});

export type Report = z.output<typeof reportSchema>;

/** The filter's report, or why there is none. Throws where the route can't be judged at all. */
export async function probe(target: HttpTarget, nonce: string, timeoutMs: number): Promise<Report | Check> {
  const session = new Session((inbox) => new StreamableHttp(target, inbox), timeoutMs);
  try {
    const report = reportSchema.safeParse(await session.request(PROBE_METHOD, { nonce }));
    return report.data ?? notOnRoute('the answer is not a report of the filter');
  } catch (caught) {
    const shown = describeFailure(target, caught);
    if (caught instanceof RpcError && caught.reply.status !== 401 && caught.reply.status !== 403) {
      return refusal(caught, messageOf(shown));
    }
    const isUnreached = caught instanceof RpcError || /can't connect/.test(messageOf(caught));
    if (isUnreached || !(caught instanceof DriftgateError)) throw shown;
    return caught instanceof NoReply ? stalled(messageOf(shown)) : notOnRoute(messageOf(shown));
  } finally {
    await session.close();
  }
}

function refusal({ reply: { status = 200, code, data } }: RpcError, cause: string): Check {
  if (isJsonObject(data) && data.class === 'unchecked') {
    return fail('wiring', cause, 'Change that setting; "driftgate generate" prints a filter that works.');
  }
  return status >= 500 && code === undefined ? stalled(cause) : notOnRoute(cause);
}

function notOnRoute(cause: string): Check {
  return fail(
    'filter',
    `driftgate is not on this route: something else answered its probe (${cause})`,
    "Give Envoy's URL, not the server's. In a mesh, check the selector, port and route of the generated " +
      'resources, and that the filter does not fail open.',
  );
}

function stalled(cause: string): Check {
  return fail(
    'filter',
    `driftgate did not answer, and requests fail (${cause})`,
    'Envoy answers 500 or 504 when it cannot reach driftgate: check that it is ready, and its address, TLS ' +
      'and network policy. A 503 or a silence more often comes from a route without the filter.',
  );
}
