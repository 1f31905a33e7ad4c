import { readFileSync } from 'node:fs';

/** In millions of bytes, from Linux. */
const megabytes = (field) => (pid) =>
  (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) /
  1e6;

export const residentMegabytes = megabytes('VmRSS');
export const peakMegabytes = megabytes('VmHWM');
