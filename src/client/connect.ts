import { DriftgateError } from '../base/error.js';
import { isJsonObject, type JsonObject } from '../base/json.js';
import { VERSION } from '../base/version.js';
import { INTERNAL_ERROR } from '../mcp/error-codes.js';
import { HANDSHAKE_REVISION, STATELESS_REVISION } from '../mcp/revisions.js';
import { everyCapability } from './capabilities.js';
import { LegacySse } from './legacy-sse.js';
import { NoReply, Session } from './session.js';
import { Stdio } from './stdio.js';
import { StreamableHttp } from './streamable-http.js';
import { RpcError, type Inbox, type Target, type Transport } from './transport.js';

const DEFAULT_TIMEOUT_MS = 30_000;
const CLIENT_INFO = { name: 'driftgate', version: VERSION };

/** How a conversation opens. `bare` is for servers that know `tools/list` and no handshake. */
export type Opening = 'initialize' | 'discover' | 'legacy-sse' | 'bare';

export interface ConnectOptions {
  /** For each request. */
  readonly timeoutMs?: number;
  /** For the first request, where it is to be shorter. */
  readonly openingTimeoutMs?: number;
  /** By default each is tried in turn. */
  readonly opening?: Opening;
  readonly capabilities?: 'all' | 'none';
}

export interface Connection {
  readonly session: Session;
  readonly opening: Opening;
  /** Absent without a handshake. */
  readonly revision: string | undefined;
  /** The result of `initialize` or `server/discover`; of `tools/list` for a bare server. */
  readonly greeting: JsonObject;
}

/** The caller closes the session. Pass what it throws through `describeFailure` before showing it. */
export async function connect(target: Target, options: ConnectOptions = {}): Promise<Connection> {
  if (options.opening) return open(target, options.opening, options);
  // Unlike an unknown method, `initialize` upsets no old server, and a new one says no at once.
  const refusal = await open(target, 'initialize', options).catch(ifNotUnderstood);
  if (!(refusal instanceof RpcError)) return refusal;

  const mayBeLegacy = refusal.reply.status !== undefined;
  for (const opening of ['discover', 'legacy-sse', 'bare'] as const) {
    if (opening === 'legacy-sse' && !mayBeLegacy) continue;
    const outcome = await open(target, opening, options).catch((caught: unknown) =>
      caught instanceof NoReply ? caught : ifNotUnderstood(caught),
    );
    if (!(outcome instanceof DriftgateError)) return outcome;
  }
  throw refusal;
}

/** A refusal of us, or a server in trouble, would not be cured by speaking another way. */
function ifNotUnderstood(caught: unknown): RpcError {
  if (!(caught instanceof RpcError)) throw caught;
  const { status = 400, code } = caught.reply;
  if ([401, 403, 408, 429].includes(status) || (status >= 500 && status !== 501) || code === INTERNAL_ERROR)
    throw caught;
  return caught;
}

function transportFor(target: Target, opening: Opening, inbox: Inbox): Transport {
  if ('command' in target) return new Stdio(target, inbox);
  return opening === 'legacy-sse' ? new LegacySse(target, inbox) : new StreamableHttp(target, inbox);
}

async function open(target: Target, opening: Opening, options: ConnectOptions): Promise<Connection> {
  const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const session = new Session((inbox) => transportFor(target, opening, inbox), timeoutMs);
  try {
    if (opening === 'bare') {
      return { session, opening, revision: undefined, greeting: await session.request('tools/list') };
    }
    const greet = opening === 'discover' ? discover : initialize;
    return { session, opening, ...(await greet(session, options)) };
  } catch (caught) {
    await session.close();
    throw caught;
  }
}

function capabilitiesFor(revision: string, { capabilities }: ConnectOptions): JsonObject {
  return capabilities === 'none' ? {} : everyCapability(revision);
}

async function initialize(session: Session, options: ConnectOptions) {
  const params = {
    protocolVersion: HANDSHAKE_REVISION,
    capabilities: capabilitiesFor(HANDSHAKE_REVISION, options),
    clientInfo: CLIENT_INFO,
  };
  const greeting = await session.request('initialize', params, options.openingTimeoutMs);
  const { protocolVersion } = greeting;
  const isRevision = typeof protocolVersion === 'string' && /^\d{4}-\d\d-\d\d$/.test(protocolVersion);
  const revision = isRevision ? protocolVersion : undefined;
  if (revision) session.transport.useRevision?.(revision);
  await session.notify('notifications/initialized').catch(ifNotUnderstood);
  await session.transport.listen?.();
  return { revision, greeting };
}

async function discover(session: Session, options: ConnectOptions) {
  session.transport.useRevision?.(STATELESS_REVISION);
  session.meta = {
    'io.modelcontextprotocol/protocolVersion': STATELESS_REVISION,
    'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
    'io.modelcontextprotocol/clientCapabilities': capabilitiesFor(STATELESS_REVISION, options),
  };
  const greeting = await session.request('server/discover', {}, options.openingTimeoutMs);
  const { supportedVersions } = greeting;
  if (!Array.isArray(supportedVersions) || !supportedVersions.includes(STATELESS_REVISION)) {
    throw new RpcError(`server/discover: the server doesn't speak ${STATELESS_REVISION}`, {});
  }
  return { revision: STATELESS_REVISION, greeting };
}

/** Undefined when there was no handshake to say. */
export function offers({ greeting }: Connection, kind: 'tools' | 'prompts'): boolean | undefined {
  const { capabilities } = greeting;
  return isJsonObject(capabilities) ? capabilities[kind] !== undefined : undefined;
}
