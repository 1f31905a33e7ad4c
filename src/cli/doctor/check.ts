/** One thing that was looked at. Only `fail` means that the route is not as it should be. */
export interface Check {
  readonly check: string;
  readonly status: 'ok' | 'warn' | 'fail';
  readonly message: string;
  readonly fix?: string;
}

export const ok = (check: string, message: string): Check => ({ check, status: 'ok', message });

export function warn(check: string, message: string, fix: string): Check {
  return { check, status: 'warn', message, fix };
}

export function fail(check: string, message: string, fix: string): Check {
  return { check, status: 'fail', message, fix };
}
