import { circuitBreaker, CircuitState, ConsecutiveBreaker, handleAll, isBrokenCircuitError } from 'cockatiel';
import { DriftgateError } from '../../base/error.js';
import type { Metrics } from '../../evidence/metrics.js';
import type { Pdp } from '../asset.js';
import type { A2dClient } from './client.js';

export const FAILURES_TO_OPEN = 5;
const PROBE_AFTER_MS = 2000;
const NO_TOOLS = Buffer.from('[]');

/** The registry's decision point, behind a circuit breaker that spares a dead one, and our latency. */
export class RemotePdp implements Pdp {
  readonly #breaker = circuitBreaker(handleAll, {
    breaker: new ConsecutiveBreaker(FAILURES_TO_OPEN),
    halfOpenAfter: PROBE_AFTER_MS,
  });
  #lastFailed: boolean | undefined;
  #isProbing = false;

  /** `isRegistryDown` stands in until the PDP has been asked once. */
  constructor(
    private readonly asset: string,
    private readonly client: A2dClient,
    private readonly metrics: Metrics,
    private readonly isRegistryDown: () => boolean,
  ) {}

  isDown(): boolean {
    const isDown = this.#lastFailed ?? this.isRegistryDown();
    // Clients that only call would otherwise never find out that it is back.
    if (isDown && !this.#isProbing) {
      this.#isProbing = true;
      const done = () => (this.#isProbing = false);
      this.keptOf(NO_TOOLS).then(done, done);
    }
    return isDown;
  }

  async keptOf(tools: Buffer): Promise<ReadonlySet<string>> {
    // The breaker would queue this call behind its probe, and the two together could outlast the timeout.
    if (this.#breaker.state === CircuitState.HalfOpen) throw this.#skipped();
    try {
      return await this.#breaker.execute(() => this.#ask(tools));
    } catch (caught) {
      throw isBrokenCircuitError(caught) ? this.#skipped() : caught;
    }
  }

  async #ask(tools: Buffer): Promise<ReadonlySet<string>> {
    const stopTimer = this.metrics.pdpDuration.startTimer();
    let outcome = 'failed';
    try {
      const kept = await this.client.validate(tools);
      outcome = 'ok';
      return kept;
    } finally {
      this.#lastFailed = outcome === 'failed';
      stopTimer({ outcome });
      this.metrics.pdpRequests.inc({ asset: this.asset, outcome });
    }
  }

  #skipped(): DriftgateError {
    this.metrics.pdpRequests.inc({ asset: this.asset, outcome: 'skipped' });
    return new DriftgateError('unavailable', `not asked after ${FAILURES_TO_OPEN} failures in a row`);
  }
}
