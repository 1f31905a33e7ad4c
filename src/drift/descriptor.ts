import { canonicalJson } from '../base/canonical.js';
import { isJsonObject, type Json, type JsonObject } from '../base/json.js';
import { sha256 } from '../base/sha256.js';
import { schemaContract } from './schema-contract.js';

/** A tool or a prompt, as its server lists it. */
export type Descriptor = JsonObject & { name: string };

export type DescriptorKind = 'tool' | 'prompt';

export const CONTRACT_CHANGES = [
  'description_changed',
  'input_schema_changed',
  'output_schema_changed',
  'annotation_changed',
] as const;

export type ContractChange = (typeof CONTRACT_CHANGES)[number];
export type Change = ContractChange | 'metadata_changed';

interface ContractField {
  readonly field: string;
  readonly change: ContractChange;
  readonly reduce?: (value: Json) => Json;
}

/** Beside `name`, the fields that make up the contract. A prompt's arguments are its input schema. */
export const CONTRACT_FIELDS: Record<DescriptorKind, readonly ContractField[]> = {
  tool: [
    { field: 'description', change: 'description_changed' },
    { field: 'inputSchema', change: 'input_schema_changed', reduce: schemaContract },
    { field: 'outputSchema', change: 'output_schema_changed', reduce: schemaContract },
    { field: 'annotations', change: 'annotation_changed' },
  ],
  prompt: [
    { field: 'description', change: 'description_changed' },
    { field: 'arguments', change: 'input_schema_changed' },
  ],
};

export function isDescriptor(value: unknown): value is Descriptor {
  return isJsonObject(value) && typeof value.name === 'string';
}

/** Names a whole descriptor, or a server's instructions. */
export function digestOf(value: Json): string {
  return sha256(canonicalJson(value));
}

/** The descriptor with only what the contract hash covers. */
export function contractOf(kind: DescriptorKind, descriptor: Descriptor): Descriptor {
  const contract: Descriptor = { name: descriptor.name };
  for (const { field, reduce } of CONTRACT_FIELDS[kind]) {
    const value = descriptor[field];
    if (value !== undefined) contract[field] = reduce ? reduce(value) : value;
  }
  return contract;
}

export function contractHash(kind: DescriptorKind, descriptor: Descriptor): string {
  return digestOf(contractOf(kind, descriptor));
}
