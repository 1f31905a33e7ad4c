import { DriftgateError } from '../../base/error.js';
import { parseHostPort } from '../../config/address.js';
import type { GateConfig } from '../../config/gate.js';
import { isLoopback } from '../address.js';

export interface GateListeners {
  readonly http: string;
  readonly grpc: string;
}

/** Refuses to open the gate to a network by accident. */
export function checkExposure(
  config: GateConfig,
  listen: GateListeners,
  hasToken = config.tokenEnv !== undefined || config.tokenFile !== undefined,
): void {
  if (hasToken || config.public) return;
  for (const name of ['http', 'grpc'] as const) {
    if (isLoopback(parseHostPort(listen[name]).host)) continue;
    throw new DriftgateError(
      'input',
      `listen.${name} (${listen[name]}) is not a loopback address: set gate.tokenEnv or gate.tokenFile to ` +
        'require a bearer token, or gate.public: true to serve anyone',
    );
  }
}
