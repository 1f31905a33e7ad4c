import { DriftgateError } from '../../base/error.js';
import { isJsonObject } from '../../base/json.js';
import { savedList } from '../../client/saved-list.js';
import { httpTarget, targetName } from '../../client/target.js';
import type { Target } from '../../client/transport.js';
import type { Listing } from '../../drift/review/compare.js';
import { within } from '../../files/file-error.js';
import { readJsonFile } from '../../files/json-file.js';
import { sourceName } from '../../files/read.js';
import { parseLock } from '../../pins/lock-file.js';
import type { SourceOptions } from './options.js';
import { remark } from './output.js';
import type { Workspace } from './workspace.js';

const KINDS = "a server's URL, a saved list, or -- and a stdio server's command";

export async function readSource(
  words: readonly string[],
  options: SourceOptions,
  { service }: Workspace,
): Promise<Listing> {
  const [first, ...rest] = words;
  if (options.seen && service) {
    if (first !== undefined) throw new DriftgateError('input', '--seen takes the place of a source');
    const { readUnapproved } = await import('../../pins/unapproved-files.js');
    return readUnapproved(service.config.stateDir, service.asset.id, Date.now());
  }
  if (!first) throw new DriftgateError('input', `name a source: ${KINDS}`);

  // Only what follows `--` is ever run.
  const dashes = process.argv.indexOf('--', 2);
  if (dashes >= 0 && process.argv.length - dashes - 1 === words.length) {
    if (options.header ?? options.headerEnv) {
      throw new DriftgateError('input', 'a stdio server takes no headers; it gets your environment');
    }
    return readLive({ command: [first, ...rest] }, options);
  }
  if (rest.length > 0) throw new DriftgateError('input', `name one source: ${KINDS}`);
  if (/^[a-z][\w+.-]*:\/\//i.test(first)) return readLive(httpTarget(first, options, process.env), options);

  const value = await readJsonFile(first);
  if (isJsonObject(value) && value.lockVersion !== undefined) {
    return { ...parseLock(value, sourceName(first)), exhaustive: true };
  }
  return within(sourceName(first), () => savedList(value));
}

async function readLive(target: Target, { timeout }: SourceOptions): Promise<Listing> {
  const { readServer } = await import('../../client/read-server.js');
  const server = await readServer(target, { timeoutMs: timeout * 1000 });
  remark(
    `Read ${targetName(target)} (${server.transport}; ${server.revisions.join(' and ') || 'no handshake'}).`,
  );
  for (const warning of server.warnings) remark(`Warning: ${warning}`);
  return server;
}
