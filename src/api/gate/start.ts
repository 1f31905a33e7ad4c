import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { parseHostPort } from '../../config/address.js';
import type { GateConfig } from '../../config/gate.js';
import { bearerCheck } from '../bearer.js';
import { closeGrpc, listenGrpc } from '../listen-grpc.js';
import { listenHttp } from '../listen-http.js';
import { checkExposure, type GateListeners } from './exposure.js';
import { createGrpcGate } from './grpc.js';
import { createHttpGate } from './http.js';
import { GateMetrics } from './metrics.js';

const SHUTDOWN_GRACE_MS = 5000;

export interface GateOptions {
  readonly config: GateConfig;
  /** What `tokenEnv` or `tokenFile` holds. */
  readonly token: string | undefined;
  readonly listen: GateListeners;
  readonly registry: Registry;
  readonly log: Logger;
}

export interface RunningGate {
  readonly listen: GateListeners;
  close(): Promise<void>;
}

/** Serves the stateless mandate gate: MCP and REST on one listener, gRPC on the other. */
export async function startGate({ config, token, listen, registry, log }: GateOptions): Promise<RunningGate> {
  checkExposure(config, listen, token !== undefined);
  const shared = {
    authorized: token === undefined ? undefined : bearerCheck(token),
    metrics: new GateMetrics(registry),
    log,
  };
  const app = createHttpGate({ ...shared, config, listenHost: parseHostPort(listen.http).host });
  const grpc = createGrpcGate(shared);

  const close = async (): Promise<void> => {
    grpc.setServing(false);
    const cut = setTimeout(() => app.server.closeAllConnections(), SHUTDOWN_GRACE_MS);
    await Promise.all([app.close(), closeGrpc(grpc.server, SHUTDOWN_GRACE_MS)]);
    clearTimeout(cut);
  };

  try {
    grpc.setServing(true);
    const http = await listenHttp(app, listen.http, 'listen.http');
    return { listen: { http, grpc: await listenGrpc(grpc.server, listen.grpc, 'listen.grpc') }, close };
  } catch (caught) {
    await close();
    throw caught;
  }
}
