import { escapeHidden, printableLine } from '../../base/printable.js';

export function printJson(value: unknown): void {
  console.log(escapeHidden(JSON.stringify(value, null, 2)));
}

/** Progress and remarks, which are no part of the result. */
export function remark(text: string): void {
  console.error(printableLine(text));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
