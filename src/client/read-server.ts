import { DriftgateError, messageOf } from '../base/error.js';
import type { Json, JsonObject } from '../base/json.js';
import { digestOf, type Descriptor, type DescriptorKind } from '../drift/descriptor.js';
import type { Approvals, Marked, Named } from '../drift/pin-set.js';
import { METHOD_NOT_FOUND } from '../mcp/error-codes.js';
import { HANDSHAKE_REVISION } from '../mcp/revisions.js';
import { connect, offers, type Connection, type ConnectOptions } from './connect.js';
import { descriptorList } from './descriptor-list.js';
import type { Session } from './session.js';
import { describeFailure } from './target.js';
import { RpcError, type Target, type Transport } from './transport.js';

const MAX_PAGES = 2000;
const MAX_READINGS = 3;
/** An old server may never answer a method that it doesn't know. */
const PROBE_GRACE_MS = 2000;

type Offer = Required<Approvals>;

export interface ServerListing extends Offer, Required<Marked> {
  readonly transport: Transport['name'];
  /** Those that were read; none without a handshake. */
  readonly revisions: readonly string[];
  /** What could not be read, though the rest was. */
  readonly warnings: readonly string[];
}

/**
 * All that a server shows to any client with these credentials. It may list differently by revision and by
 * capability, so it is asked in each era that it speaks, with every capability and with none. The visits are made
 * in turn, since many servers hold one session at a time.
 */
export async function readServer(
  target: Target,
  { timeoutMs }: Pick<ConnectOptions, 'timeoutMs'> = {},
): Promise<ServerListing> {
  const views: Offer[] = [];
  const revisions = new Set<string>();
  const warnings: string[] = [];
  const read = async (connection: Connection) => {
    views.push(await readOffer(connection).finally(() => connection.session.close()));
    if (connection.revision) revisions.add(connection.revision);
  };
  const readWithoutCapabilities = async ({ opening, revision }: Connection) => {
    if (revision === undefined) return;
    const connection = await connect(target, { timeoutMs, opening, capabilities: 'none' }).catch(
      (caught: unknown) => {
        const cause = messageOf(describeFailure(target, caught));
        warnings.push(`what a client without capabilities gets was not read: ${cause}`);
      },
    );
    if (connection) await read(connection);
  };

  try {
    const started = performance.now();
    const first = await connect(target, { timeoutMs });
    const openingTimeoutMs = 2 * (performance.now() - started) + PROBE_GRACE_MS;
    await read(first);
    await readWithoutCapabilities(first);
    if (first.opening === 'initialize' && first.revision === HANDSHAKE_REVISION) {
      const probe = { timeoutMs, openingTimeoutMs, opening: 'discover' } as const;
      const stateless = await connect(target, probe).catch(() => undefined);
      if (stateless) await read(stateless).then(() => readWithoutCapabilities(stateless));
    }
    return {
      tools: distinct(views.flatMap(({ tools }) => tools)),
      prompts: distinct(views.flatMap(({ prompts }) => prompts)),
      instructions: distinct(views.flatMap(({ instructions }) => instructions)),
      optional: [...notInEvery(views, 'tool'), ...notInEvery(views, 'prompt')],
      transport: first.session.transport.name,
      revisions: [...revisions],
      warnings,
    };
  } catch (caught) {
    throw describeFailure(target, caught);
  }
}

function notInEvery(views: readonly Offer[], subject: DescriptorKind): Named[] {
  const shown = views.map((view) => new Set(view[`${subject}s`].map(({ name }) => name)));
  return [...new Set(shown.flatMap((names) => [...names]))]
    .filter((name) => shown.some((names) => !names.has(name)))
    .map((name) => ({ subject, name }));
}

function distinct<Item extends Json>(items: Item[]): Item[] {
  const byDigest = new Map<string, Item>();
  for (const item of items) {
    const digest = digestOf(item);
    if (!byDigest.has(digest)) byDigest.set(digest, item);
  }
  return [...byDigest.values()];
}

/** What one client is shown. */
async function readOffer(connection: Connection): Promise<Offer> {
  const { session, greeting } = connection;
  const { instructions = null } = greeting;
  if (instructions !== null && typeof instructions !== 'string') {
    throw new DriftgateError('input', 'instructions: must be a string');
  }
  for (let reading = 1; ; reading++) {
    const changes = session.listChanges;
    const tools = await readTools(connection);
    const prompts = await readPrompts(connection);
    // Pages from before and after a change would make a list that never existed.
    if (session.listChanges === changes || reading === MAX_READINGS) {
      return { tools, prompts, instructions: instructions === null ? [] : [instructions] };
    }
  }
}

function isUnknownMethod(caught: unknown): boolean {
  return caught instanceof RpcError && caught.reply.code === METHOD_NOT_FOUND;
}

function readTools(connection: Connection): Promise<Descriptor[]> {
  const offered = offers(connection, 'tools');
  return readPages(connection.session, 'tools', (caught) => offered === false && isUnknownMethod(caught));
}

async function readPrompts(connection: Connection): Promise<Descriptor[]> {
  const offered = offers(connection, 'prompts');
  const hasNone = (caught: unknown) =>
    isUnknownMethod(caught) || (offered === undefined && caught instanceof RpcError);
  return offered === false ? [] : readPages(connection.session, 'prompts', hasNone);
}

/** `hasNone` says which failures of the first page mean an empty list. A later page must not fail. */
async function readPages(
  session: Session,
  kind: 'tools' | 'prompts',
  hasNone: (caught: unknown) => boolean,
): Promise<Descriptor[]> {
  const method = `${kind}/list`;
  const pages: Descriptor[][] = [];
  const cursors = new Set<string>();
  let cursor: Json = null;
  do {
    if (pages.length === MAX_PAGES)
      throw new DriftgateError('limit', `${method}: more than ${MAX_PAGES} pages`);
    let result: JsonObject;
    try {
      result = await session.request(method, cursor === null ? undefined : { cursor });
      if (result[kind] === undefined) throw new RpcError(`${method}: the result has no "${kind}"`, {});
    } catch (caught) {
      if (pages.length === 0 && hasNone(caught)) return [];
      throw caught;
    }
    pages.push(descriptorList(result[kind], `${method}: ${kind}`));
    cursor = result.nextCursor ?? null;
    if (cursors.has(digestOf(cursor))) {
      throw new DriftgateError('input', `${method}: a cursor came twice, so the pages never end`);
    }
    cursors.add(digestOf(cursor));
  } while (cursor !== null);
  return pages.flat();
}
