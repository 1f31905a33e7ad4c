import { pino, destination, stdTimeFunctions, type DestinationStream, type Logger } from 'pino';
import { escapeHidden } from '../../base/printable.js';

const MAX_UNWRITTEN_BYTES = 64 * 2 ** 20;

/** JSON lines, by default on stdout. */
export function createLog(stream?: DestinationStream): Logger {
  const options = {
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
    // A tool's name may hold characters that a terminal obeys, and JSON leaves most of them as they are.
    hooks: { streamWrite: escapeHidden },
  };
  if (stream) return pino(options, stream);

  // A slow reader of the log must not stall traffic, nor fill our memory.
  const stdout = destination({ sync: false, maxLength: MAX_UNWRITTEN_BYTES });
  const log = pino(options, stdout);
  let dropped = 0;
  stdout.on('drop', () => dropped++);
  stdout.on('drain', () => {
    if (dropped > 0) log.error({ dropped }, 'log lines were lost, as stdout was not read fast enough');
    dropped = 0;
  });
  return log;
}
