import { STOP_SIGNALS } from '../../base/stop-signals.js';

/** Resolves at the first request to stop. Later ones are ignored: under npm, one Ctrl-C arrives twice. */
export function untilSignalled(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
  });
}
