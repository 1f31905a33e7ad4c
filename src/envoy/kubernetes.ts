import { DriftgateError } from '../base/error.js';
import type { HostPort } from '../config/address.js';
import type { Origin } from './endpoint.js';

/** What the generators for Istio and Envoy Gateway are told. */
export interface MeshSettings {
  /** Names the resources. */
  readonly name: string;
  readonly namespace: string;
  readonly asset: string;
  /** driftgate's Service, as NAME.NAMESPACE.svc.CLUSTER_DOMAIN. */
  readonly extproc: HostPort;
  /** A vendor's server over HTTPS, in place of a workload in the cluster. */
  readonly egress?: Origin | undefined;
  readonly maxMessageBytes: number;
}

export function resource(apiVersion: string, kind: string, name: string, namespace: string, spec: object) {
  return { apiVersion, kind, metadata: { name, namespace }, spec };
}

export function serviceOf({ host }: HostPort): { name: string; namespace: string } {
  const [, name, namespace] = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc\../.exec(host) ?? [];
  if (name === undefined || namespace === undefined) {
    throw new DriftgateError(
      'input',
      `"${host}" is not the full name of a Service, such as driftgate.driftgate.svc.cluster.local`,
    );
  }
  return { name, namespace };
}
