import type { DriftRules } from '../drift/treatment.js';
import type { MandatePolicy } from './mandates.js';

export type Mode = 'enforce' | 'warn' | 'observe';
export type SourceName = 'cache' | 'remote-pdp' | 'hybrid';

export interface Limits {
  readonly maxMessageBytes: number;
  readonly maxDepth: number;
}

/** One asset's settings, as far as the filter reads them. */
export interface Policy {
  readonly mode: Mode;
  readonly decision: { readonly source: SourceName };
  readonly enforce: DriftRules & { readonly allowRemovedTools: boolean; readonly gateCalls: boolean };
  readonly failOpen: { readonly onSpecUnavailable: boolean; readonly onPdpUnavailable: boolean };
  readonly limits: Limits;
  readonly mandates?: MandatePolicy | undefined;
}
