import { HealthImplementation } from 'grpc-health-check';
import { largestMessageBytes, type Config } from '../../config/config.js';
import { startExtProc, type ExtProcServer } from '../../extproc/server.js';
import type { PaymentGates } from '../../filter/payment-gate.js';
import type { AssetServices } from '../../pins/asset-services.js';
import type { AssetDirectory } from '../../pins/asset.js';

/** The server as a whole, and the filter by its name. */
const HEALTH_SERVICES = ['', 'envoy.service.ext_proc.v3.ExternalProcessor'];

/** The ext_proc listener, with its metrics and the gRPC health service. */
export async function startFilter(
  config: Config,
  assets: AssetDirectory,
  payments: PaymentGates,
  { clock, log, metrics }: AssetServices,
): Promise<ExtProcServer> {
  const health = new HealthImplementation();
  for (const name of HEALTH_SERVICES) health.setStatus(name, 'SERVING');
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
    addServices: (grpc) => health.addToServer(grpc),
  });
  return {
    address: server.address,
    async stop() {
      for (const name of HEALTH_SERVICES) health.setStatus(name, 'NOT_SERVING');
      await server.stop();
    },
  };
}
