import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Of all the process's threads, from Linux's scheduler. */
export function cpuMicros(pid) {
  const nanos = (task) =>
    Number(orNothing(() => readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8').split(' ')[0]) ?? 0);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + nanos(task) / 1000, 0);
}

/** The local process that listens on a URL's port, so that a peer's CPU can be counted too. */
export function pidListeningAt(url) {
  const port = `:${Number(new URL(url).port).toString(16).toUpperCase().padStart(4, '0')}`;
  const sockets = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const inode = sockets.find(([, local, , state]) => local?.endsWith(port) && state === '0A')?.[9];
  const holdsIt = (pid) =>
    orNothing(() => readdirSync(`/proc/${pid}/fd`))?.some(
      (fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) === `socket:[${inode}]`,
    );
  return readdirSync('/proc').find((name) => /^\d+$/.test(name) && holdsIt(name));
}

/** Threads, processes and files come and go while we read. */
function orNothing(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}
