import { hash } from 'node:crypto';

/** Lower-case hex. */
export function sha256(data: string | Buffer): string {
  return hash('sha256', data, 'hex');
}
