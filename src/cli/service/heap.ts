/** Other versions may not know these flags, and would refuse to start. */
export const HAS_HEAP_FLAGS = process.version.startsWith('v26.');

/** Node sizes its heap by the host's memory, and a busy service then takes far more than it needs. */
export const HEAP_FLAGS = [
  '--max-semi-space-size=4',
  '--heap-growing-percent=40',
  // Bodies under way count against the old heap's room. With too little, one full collection follows another.
  '--initial-old-space-size=64',
  // For extproc/dropped-bodies.ts.
  '--expose-gc',
  // On busy cores the sweeping thread falls behind, and dropped bodies stay in memory meanwhile.
  '--no-concurrent-array-buffer-sweeping',
];

/** glibc would keep freed memory apart for each of V8's threads. */
export const HEAP_ENV = { MALLOC_ARENA_MAX: '1' };

/** Call it first: the flags can be set only at the start, so it may run the command afresh, in this same process. */
export function fitHeapToService(): void {
  const { execPath, execArgv, argv, env } = process;
  const isChosen = /max[-_]semi[-_]space[-_]size/.test([...execArgv, env.NODE_OPTIONS].join(' '));
  // A process manager's channel would not survive the restart.
  const canRestart = !process.channel && process.platform !== 'win32';
  if (HAS_HEAP_FLAGS && canRestart && !isChosen) {
    process.execve?.(execPath, [execPath, ...HEAP_FLAGS, ...execArgv, ...argv.slice(1)], {
      ...HEAP_ENV,
      ...env,
    });
  }
}
