import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { FREE_LISTENERS, FREE_PORT } from '../api/address.js';
import { createLog } from '../cli/service/log.js';
import { startService } from '../cli/service/start.js';
import type { HostPort } from '../config/address.js';
import { readSecret } from '../config/secret.js';
import type { Descriptor } from '../drift/descriptor.js';
import type { Approvals } from '../drift/pin-set.js';
import { parseEndpoint, parseOrigin } from '../envoy/endpoint.js';
import { launchEnvoy } from '../envoy/process.js';
import { standaloneConfig } from '../envoy/standalone.js';
import { startRegistry } from '../registry/start.js';
import type { Bank } from './server/bank.js';
import { startDemoServer } from './server/start.js';
import { ASSET, demoConfig } from './terms.js';

export interface StackOptions {
  readonly envoyBinary: string;
  readonly listen: HostPort;
  /** Gets each line that any part logs. */
  readonly onLog: (line: string) => void;
  /** Gets the way to stop each part as it starts, so that a failed start leaves nothing behind. */
  readonly stops: AsyncDisposableStack;
}

export interface Stack {
  readonly bank: Bank;
  readonly approvals: Approvals;
  readonly configFile: string;
  readonly reviewerToken: string;
  readonly urls: Readonly<Record<'gateway' | 'server' | 'registry' | 'gate' | 'admin', string>>;
  /** Resolves, with the cause, if Envoy ends. */
  readonly envoyEnded: Promise<string>;
}

/** Starts the demo server, a registry that approves its tools, driftgate and Envoy, in a folder of their own. */
export async function startStack({ envoyBinary, listen, onLog, stops }: StackOptions): Promise<Stack> {
  const folder = await mkdtemp(join(tmpdir(), 'driftgate-demo-'));
  stops.defer(() => rm(folder, { recursive: true, force: true }));
  const log = createLog({ write: onLog });

  const server = await startDemoServer(FREE_PORT);
  stops.defer(() => server.close());
  const approvals = { tools: server.bank.tools() as Descriptor[] };

  const seeds = new Map([[ASSET, approvals]]);
  const registry = await startRegistry({ listen: FREE_PORT, stateDir: folder, seeds, clock: Date.now, log });
  stops.defer(() => registry.close());

  const configFile = join(folder, 'driftgate.yaml');
  await writeFile(configFile, stringify(demoConfig(`http://${registry.address}`, registry.gatewayKeyFile)));
  // Tokens that the user has set for a real service must not lock the demo out of its own.
  const service = await startService({ config: { file: configFile, listen: FREE_LISTENERS }, log, env: {} });
  stops.defer(() => service.close());

  const envoy = await launchEnvoy({
    binary: envoyBinary,
    concurrency: 1,
    config: standaloneConfig({
      listen,
      routes: [{ prefix: '/', upstream: parseOrigin(`http://${server.address}`, 'the demo server') }],
      extproc: [parseEndpoint(service.listen.extproc, 'listen.extproc')],
      maxMessageBytes: service.config.topLevel.limits.maxMessageBytes,
    }),
    onLog: (line) => log.error(`Envoy: ${line}`),
  });
  stops.defer(() => envoy.stop());

  return {
    bank: server.bank,
    approvals,
    configFile,
    reviewerToken: (await readSecret({ file: registry.tokenFile }, {})) ?? '',
    urls: {
      gateway: `http://${envoy.address}/mcp`,
      server: `http://${server.address}`,
      registry: `http://${registry.address}`,
      gate: `http://${service.listen.http}`,
      admin: `http://${service.listen.admin}`,
    },
    envoyEnded: envoy.ended,
  };
}
