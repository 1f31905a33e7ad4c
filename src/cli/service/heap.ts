import { setFlagsFromString } from 'node:v8';

/** From Node 22 on, V8 sizes the young generation by the host's memory: up to 128 MB that we have no use for. */
const YOUNG_GENERATION = '--max-semi-space-size=8';
/** Bodies that were dropped are freed only by a full collection, which by default waits for the heap to double. */
const HEAP_GROWTH = '--heap-growing-percent=20';

type Execve = (file: string, args: string[], env: NodeJS.ProcessEnv) => never;

/** Keeps a busy service small. Call it first: it may start the command afresh, in this same process. */
export function fitHeapToService(): void {
  const { execve, execPath, execArgv, argv, env } = process as typeof process & { execve?: Execve };
  const isChosen = /max[-_]semi[-_]space[-_]size/.test([...execArgv, env.NODE_OPTIONS].join(' '));
  // That size can be set only at the start. A process manager's channel would not survive the restart.
  if (execve && !isChosen && !process.channel && process.platform !== 'win32') {
    execve(execPath, [execPath, YOUNG_GENERATION, ...execArgv, ...argv.slice(1)], env);
  }
  setFlagsFromString(HEAP_GROWTH);
}
