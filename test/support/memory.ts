import { readFileSync } from 'node:fs';

/** In millions of bytes, from Linux. */
const megabytes = (field) => (pid) =>
  (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) /
  1e6;

export const residentMegabytes = megabytes('VmRSS');
export const peakMegabytes = megabytes('VmHWM');

/** V8 reserves room for compiled code, which a limit on data counts though nearly all of it stays untouched. */
export function reservedCodeBytes(pid) {
  const ranges = readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) rwxp/gm);
  return ranges.reduce((bytes, [, start, end]) => bytes + parseInt(end, 16) - parseInt(start, 16), 0);
}
