import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from '@grpc/grpc-js';
import type { Logger } from 'pino';
import { closeGrpc } from '../api/listen-grpc.js';
import type { Clock } from '../base/clock.js';
import { Filter } from '../filter/filter.js';
import type { PaymentGates } from '../filter/payment-gate.js';
import type { AssetDirectory } from '../pins/asset.js';
import { processInterceptor } from './call.js';
import { createGrpcServer } from './grpc-server.js';
import { listen, type ListenerTls } from './listener.js';
import { OpenStreams } from './open-streams.js';
import { loadExtProcService } from './protocol.js';
import { ProcessorStream, type StreamHost } from './stream.js';

/** How long exchanges under way get to finish at shutdown. */
const DRAIN_MS = 5000;
/** Then how long their errors get to reach Envoy. */
const FAREWELL_MS = 1000;
const DRAIN_POLL_MS = 20;

export interface ExtProcOptions {
  /** `host:port` or `unix:path`. */
  readonly address: string;
  readonly tls?: ListenerTls | undefined;
  readonly assets: AssetDirectory;
  readonly payments: PaymentGates;
  /** The largest that any asset allows. */
  readonly maxMessageBytes: number;
  readonly maxHeldBytes: number;
  readonly clock: Clock;
  readonly log: Logger;
  readonly observer: { streamOpened(): void; streamClosed(): void; processed(seconds: number): void };
  readonly addServices?: (server: Server) => void;
}

export interface ExtProcServer {
  readonly address: string;
  stop(): Promise<void>;
}

export async function startExtProc(options: ExtProcOptions): Promise<ExtProcServer> {
  const { observer, log } = options;
  const streams = new OpenStreams<ProcessorStream>();
  const host: StreamHost = {
    filter: new Filter(options.payments, options.maxHeldBytes, options.clock, (nonce, asset) =>
      log.info({ nonce, asset }, 'probe'),
    ),
    assets: options.assets,
    onBug: (caught) => log.error({ err: caught }, 'an exchange failed, and was closed'),
    onClose(seconds) {
      observer.streamClosed();
      observer.processed(seconds);
    },
  };

  const interceptor = processInterceptor((call) => {
    observer.streamOpened();
    return streams.add((remove) => new ProcessorStream(call, host, remove));
  });
  const server = createGrpcServer(options.maxMessageBytes, [interceptor]);
  server.addService(loadExtProcService(), {});
  options.addServices?.(server);

  return {
    address: await listen(server, options.address, options.tls),
    async stop() {
      const closed = closeGrpc(server, DRAIN_MS + FAREWELL_MS);
      await drain(streams);
      await closed;
    },
  };
}

async function drain(streams: OpenStreams<ProcessorStream>): Promise<void> {
  const deadline = performance.now() + DRAIN_MS;
  do {
    await sleep(DRAIN_POLL_MS);
    const isOver = performance.now() > deadline;
    // A listening client reconnects, and so moves to another replica.
    for (const stream of streams.all())
      if (isOver || stream.isListening) stream.abort('driftgate is shutting down');
  } while (streams.size > 0);
}
