import { DriftgateError } from '../base/error.js';
import type { Json } from '../base/json.js';
import { isDescriptor, type Descriptor } from '../drift/descriptor.js';

/** Asks only for a name: real servers send descriptors that the MCP schema forbids, and those are pinned as sent. */
export function descriptorList(list: Json | undefined, place: string): Descriptor[] {
  if (!Array.isArray(list)) throw new DriftgateError('input', `${place}: must be an array`);
  const nameless = list.findIndex((item) => !isDescriptor(item));
  if (nameless >= 0) {
    throw new DriftgateError(
      'input',
      `${place}[${nameless}]: must be an object with a "name" that is a string`,
    );
  }
  return list as Descriptor[];
}
