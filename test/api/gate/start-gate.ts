import { pino } from 'pino';
import { Registry } from 'prom-client';
import { startGate } from '../../../src/api/gate/start.js';
import { gateSchema } from '../../../src/config/gate.js';

/** The gate alone, in this process, on free loopback ports. */
export async function startTestGate({ config = {}, token = undefined, listen = {} } = {}) {
  const registry = new Registry();
  const gate = await startGate({
    config: gateSchema.parse(config),
    token,
    listen: { http: '127.0.0.1:0', grpc: '127.0.0.1:0', ...listen },
    registry,
    log: pino({ level: 'error' }),
  });
  return { ...gate, metrics: () => registry.metrics() };
}
