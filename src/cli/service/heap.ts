/**
 * Node 24 sizes its heap by the host's memory, and a busy service then takes half as much again for little gain.
 * Dropped bodies are freed only by a full collection, so the heap may grow by little; but without a floor
 * those collections would run all the time.
 */
const HEAP_FLAGS = ['--max-semi-space-size=8', '--scavenger-max-new-space-capacity-mb=8'];

type Execve = (file: string, args: string[], env: NodeJS.ProcessEnv) => never;

/** Call it first: the flags can be set only at the start, so it may run the command afresh, in this same process. */
export function fitHeapToService(): void {
  const { execve, execPath, execArgv, argv, env } = process as typeof process & { execve?: Execve };
  const isChosen = /max[-_]semi[-_]space[-_]size/.test([...execArgv, env.NODE_OPTIONS].join(' '));
  // A process manager's channel would not survive the restart.
  const canRestart = !process.channel && process.platform !== 'win32';
  if (process.version.startsWith('v24.') && canRestart && !isChosen) {
    execve?.(execPath, [execPath, ...HEAP_FLAGS, ...execArgv, ...argv.slice(1)], env);
  }
}
