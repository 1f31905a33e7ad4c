import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from '@grpc/grpc-js';
import { HealthImplementation } from 'grpc-health-check';

/** The server as a whole, and the filter by its name. */
const SERVICES = ['', 'envoy.service.ext_proc.v3.ExternalProcessor'];
/** Longer than the interval of the health check that we generate for Envoy. */
const NOTICE_MS = 1500;

/** The gRPC health service of the ext_proc listener. No asset's trouble changes its answer. */
export class Health {
  readonly #service = new HealthImplementation(Object.fromEntries(SERVICES.map((name) => [name, 'SERVING'])));
  #isPolled = false;

  addTo(server: Server): void {
    this.#service.addToServer({
      addService: (definition, methods) => {
        const check = (...args: unknown[]) => {
          this.#isPolled = true;
          (methods.check as (...args: unknown[]) => void)(...args);
        };
        server.addService(definition, { ...methods, check });
      },
    });
  }

  /** Says NOT_SERVING, and gives whoever polls the time to turn to another replica. */
  async giveNotice(): Promise<void> {
    for (const name of SERVICES) this.#service.setStatus(name, 'NOT_SERVING');
    if (this.#isPolled) await sleep(NOTICE_MS);
  }
}
