import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { request, type IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { DriftgateError } from '../base/error.js';
import { formatHostPort } from '../config/address.js';

const START_DEADLINE_MS = 60_000;
const FLUSH_DEADLINE_MS = 2000;
const POLL_MS = 20;

/** Its input ends without a line only if we died, SIGKILL included. It then ends Envoy for us. */
const WATCHDOG = 'read -r _ || { kill "$1"; rm -rf "$2"; }';

export interface EnvoyLaunch {
  readonly binary: string;
  /** A bootstrap with no admin interface. */
  readonly config: object;
  /** Worker threads; by default one per core. */
  readonly concurrency?: number | undefined;
  /** Gets each error that Envoy logs once it runs. A failed start is thrown. */
  readonly onLog?: ((line: string) => void) | undefined;
}

export interface RunningEnvoy {
  readonly pid: number;
  /** The first listener, as `host:port`. */
  readonly address: string;
  /** Resolves, with the cause, once Envoy has ended for any reason. */
  readonly ended: Promise<string>;
  admin(path: string, method?: 'GET' | 'POST'): Promise<string>;
  /** Takes no new connection, waits for `finish` and for the replies under way, and stops. */
  drain(finish: () => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}

export async function launchEnvoy(launch: EnvoyLaunch): Promise<RunningEnvoy> {
  // The admin interface can switch checks off, so it is a socket in a folder that only we can enter.
  const folder = await mkdtemp(join(tmpdir(), 'driftgate-envoy-'));
  const socketPath = join(folder, 'admin');
  const file = join(folder, 'envoy.json');
  await writeFile(
    file,
    JSON.stringify({ ...launch.config, admin: { address: { pipe: { path: socketPath } } } }),
  );

  const args = ['--config-path', file, '--disable-hot-restart', '--log-level', 'error', '--log-format', '%v'];
  if (launch.concurrency !== undefined) args.push('--concurrency', String(launch.concurrency));
  // Detached, so that Ctrl-C reaches only us, and requests can finish before Envoy goes.
  const child = spawn(launch.binary, args, { detached: true, stdio: ['ignore', 'ignore', 'pipe'] });
  const { pid } = child;
  if (pid === undefined) {
    const [error] = (await once(child, 'error')) as [Error];
    await rm(folder, { recursive: true, force: true });
    throw new DriftgateError('unavailable', `could not start Envoy: ${error.message}`);
  }
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'driftgate-watchdog', String(pid), folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const watchdogEnded = once(watchdog, 'close');

  let isReady = false;
  let lastLine: string | undefined;
  createInterface({ input: child.stderr }).on('line', (line) => {
    if (line.trim() !== '') lastLine = line;
    if (isReady) launch.onLog?.(line);
  });
  const ended = once(child, 'close').then(async ([code, signal]) => {
    watchdog.stdin.on('error', () => undefined).end('\n');
    await Promise.all([watchdogEnded, rm(folder, { recursive: true, force: true })]);
    return signal === null ? (lastLine ?? `exit code ${String(code)}`) : `signal ${String(signal)}`;
  });

  const admin = async (path: string, method = 'GET') => {
    const sent = request({ socketPath, path, method, agent: false }).end();
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return text(response);
  };
  const stop = async () => {
    // It keeps no state, and on SIGTERM it would drain nothing either.
    child.kill('SIGKILL');
    await ended;
  };
  const drain = async (finish: () => Promise<void>) => {
    // A service manager may have signalled Envoy too, and then there is nothing left to ask.
    const ask = (path: string, method?: string) => admin(path, method).catch(() => '');
    try {
      await ask('/drain_listeners', 'POST');
      await finish();
      for (let waited = 0; waited < FLUSH_DEADLINE_MS; waited += POLL_MS) {
        if (!/: [1-9]/.test(await ask('/stats?filter=^http.mcp.downstream_rq_active$'))) break;
        await sleep(POLL_MS);
      }
    } finally {
      await stop();
    }
  };

  for (let waited = 0; waited < START_DEADLINE_MS; waited += POLL_MS) {
    if (child.exitCode !== null || child.signalCode !== null) throw startFailure(await ended);
    if ((await admin('/ready').catch(() => '')).trim() === 'LIVE') {
      isReady = true;
      return {
        pid,
        address: firstListener(await admin('/listeners?format=json')),
        ended,
        admin,
        drain,
        stop,
      };
    }
    await sleep(POLL_MS);
  }
  await stop();
  throw startFailure(`not ready after ${START_DEADLINE_MS / 1000} s`);
}

function firstListener(json: string): string {
  const { listener_statuses } = JSON.parse(json) as {
    listener_statuses: [{ local_address: { socket_address: { address: string; port_value: number } } }];
  };
  const { address, port_value } = listener_statuses[0].local_address.socket_address;
  return formatHostPort({ host: address, port: port_value });
}

function startFailure(cause: string): DriftgateError {
  const [, address, reason] = /cannot bind '(.+?)': (.+)/.exec(cause) ?? [];
  return new DriftgateError(
    'unavailable',
    address === undefined || reason === undefined
      ? `Envoy did not start: ${cause}`
      : `cannot listen on ${address}: ${reason.toLowerCase()}`,
  );
}
