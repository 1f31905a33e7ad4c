import { Counter, type Registry } from 'prom-client';
import { InvalidInputError } from '../../mandate/fields.js';
import type { Report } from '../../mandate/result.js';
import { RULES } from '../../mandate/rules.js';
import { check, explain, session } from '../../mandate/stateless.js';
import type { Gate } from './tools.js';

export type InterfaceName = 'mcp' | 'http' | 'grpc';
export type RefusalReason = 'input' | 'token' | 'origin';

export class GateMetrics {
  readonly #decisions: Counter<'interface' | 'verdict' | 'rule'>;
  readonly #refusals: Counter<'reason'>;

  constructor(registry: Registry) {
    this.#decisions = new Counter({
      name: 'driftgate_gate_decisions_total',
      help: 'Actions judged by the stateless mandate gate.',
      labelNames: ['interface', 'verdict', 'rule'],
      registers: [registry],
    });
    this.#refusals = new Counter({
      name: 'driftgate_gate_refusals_total',
      help: 'Requests that the stateless mandate gate refused for a wrong field, token, or Host or Origin.',
      labelNames: ['reason'],
      registers: [registry],
    });
  }

  refused(reason: RefusalReason): void {
    this.#refusals.inc({ reason });
  }

  /** The gate, counting what it decides for one interface. */
  gateFor(name: InterfaceName): Gate {
    const allowed = this.#decisions.labels(name, 'ALLOW', '-');
    const denied = RULES.map((rule) => ({ rule, counter: this.#decisions.labels(name, 'DENY', rule) }));
    // A series that appears with its first denial shows no increase, so that an alert would miss it.
    for (const counter of [allowed, ...denied.map(({ counter }) => counter)]) counter.inc(0);

    const counting =
      <Result extends { report: Report }>(judge: (input: unknown) => Result) =>
      (input: unknown): Result => {
        try {
          const result = judge(input);
          const { report } = result;
          if (report.allowed > 0) allowed.inc(report.allowed);
          for (const { rule, counter } of denied) {
            const count = report.breach_by_rule[rule];
            if (count) counter.inc(count);
          }
          return result;
        } catch (caught) {
          if (caught instanceof InvalidInputError) this.refused('input');
          throw caught;
        }
      };
    return { check: counting(check), session: counting(session), explain };
  }
}
