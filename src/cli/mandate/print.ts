import { escapeHidden, printableLine } from '../../base/printable.js';

export interface Output {
  readonly json?: boolean;
}

export function print(result: object, { json }: Output, lines: () => string[]): void {
  console.log(json ? escapeHidden(JSON.stringify(result)) : lines().map(printableLine).join('\n'));
}
