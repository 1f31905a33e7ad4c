import { largestMessageBytes, type Config } from '../../config/config.js';
import { startExtProc, type ExtProcServer } from '../../extproc/server.js';
import type { PaymentGates } from '../../filter/payment-gate.js';
import type { AssetServices } from '../../pins/asset-services.js';
import type { AssetDirectory } from '../../pins/asset.js';
import { Health } from './health.js';

/** The ext_proc listener, with its metrics and the gRPC health service. */
export async function startFilter(
  config: Config,
  assets: AssetDirectory,
  payments: PaymentGates,
  { clock, log, metrics }: AssetServices,
): Promise<ExtProcServer> {
  const health = new Health();
  const server = await startExtProc({
    address: config.listen.extproc,
    tls: config.tls.extproc,
    assets,
    payments,
    maxMessageBytes: largestMessageBytes(config),
    maxHeldBytes: config.limits.maxHeldBytes,
    clock,
    log,
    observer: {
      streamOpened: () => metrics.openStreams.inc(),
      streamClosed: () => metrics.openStreams.dec(),
      processed: (seconds) => metrics.processingDuration.observe(seconds),
    },
    addServices: (grpc) => health.addTo(grpc),
  });
  return {
    address: server.address,
    async stop() {
      await health.giveNotice();
      await server.stop();
    },
  };
}
