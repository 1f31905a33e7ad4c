import { DriftgateError, messageOf } from '../../base/error.js';
import { escapeHidden, printableLine } from '../../base/printable.js';
import { formatHostPort, parseHostPort } from '../../config/address.js';
import { ConnectionPool } from '../../pins/a2d/http.js';
import type { AssetStatus, ServiceStatus } from '../../pins/status.js';
import { table } from '../table.js';

const TIMEOUT_MS = 10_000;
const LOOPBACK_FOR_ANY = new Map([
  ['0.0.0.0', '127.0.0.1'],
  ['::', '::1'],
]);

export interface StatusOptions {
  readonly config?: string;
  readonly admin?: string;
  readonly json?: boolean;
}

export async function showStatus(options: StatusOptions): Promise<void> {
  const status = await fetchStatus(await adminAddress(options));
  console.log(options.json ? escapeHidden(JSON.stringify(status, null, 2)) : describe(status));
}

async function adminAddress({ admin, config: file }: StatusOptions): Promise<string> {
  const configured = async () =>
    (await (await import('../../config/load.js')).loadConfig({ file })).listen.admin;
  const { host, port } = parseHostPort(admin?.replace(/^http:\/\/|\/$/g, '') ?? (await configured()));
  if (port === 0) {
    throw new DriftgateError(
      'input',
      'the admin port is picked at start: pass --admin with listen.admin of the "ready" line',
    );
  }
  return formatHostPort({ host: LOOPBACK_FOR_ANY.get(host) ?? host, port });
}

async function fetchStatus(address: string): Promise<ServiceStatus> {
  const pool = new ConnectionPool(1);
  try {
    const reply = await pool.send({ url: `http://${address}/status`, headers: {}, timeoutMs: TIMEOUT_MS });
    const isJson = reply.status === 200 && reply.body.toString().startsWith('{');
    const status = isJson ? (JSON.parse(reply.body.toString()) as ServiceStatus) : undefined;
    if (!Array.isArray(status?.assets))
      throw new Error(`it answers HTTP ${reply.status}, but not as driftgate`);
    return status;
  } catch (cause) {
    const message = `no status from ${address}: ${messageOf(cause)}. Is it running? --admin names another address`;
    throw new DriftgateError('unavailable', message, { cause });
  } finally {
    pool.close();
  }
}

function describe({ version, ready, config, assets }: ServiceStatus): string {
  const overview = assets.map((asset) => [
    asset.id,
    asset.mode,
    asset.source,
    describePins(asset),
    String(asset.toolsLeft ?? '-'),
    String(asset.quarantined.length),
    asset.mandates ?? '-',
  ]);
  const quarantined = assets.flatMap(({ id, quarantined }) =>
    quarantined.map(({ kind, name, changes, digest, backAsApproved }) => [
      id,
      `${kind} ${name}`,
      digest.slice(0, 12),
      `${changes.join(', ')}${backAsApproved ? ' (back as approved; lifts within a minute)' : ''}`,
    ]),
  );
  const problems = [
    config.problem && `the config file is refused, and the last good one is in force: ${config.problem}`,
    ...assets.flatMap(({ id, problem, evidenceBacklog }) => [
      problem && `${id}: ${problem}`,
      evidenceBacklog > 0 && `${id}: ${evidenceBacklog} evidence events wait to be sent`,
    ]),
  ].filter((line) => typeof line === 'string');

  return [
    printableLine(`driftgate ${version}, ${ready ? 'ready' : 'not ready'}`),
    overview.length > 0
      ? table([['ASSET', 'MODE', 'SOURCE', 'PINS', 'TOOLS LEFT', 'QUARANTINED', 'MANDATES'], ...overview])
      : 'No pins are configured: only the mandate gate runs.',
    quarantined.length > 0 && table([['ASSET', 'QUARANTINED', 'SEEN AS', 'CHANGES'], ...quarantined]),
    problems.map(printableLine).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describePins({ pins, stale }: AssetStatus): string {
  if (!pins) return 'none';
  return [
    `${pins.tools} ${pins.tools === 1 ? 'tool' : 'tools'}`,
    pins.version !== undefined && `version ${pins.version}`,
    pins.ageSec !== undefined && `confirmed ${Math.round(pins.ageSec)} s ago`,
    stale && 'STALE',
  ]
    .filter(Boolean)
    .join(', ');
}
