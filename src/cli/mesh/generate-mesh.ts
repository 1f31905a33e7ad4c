import { isIP } from 'node:net';
import { z } from 'zod';
import { parseHostPort } from '../../config/address.js';
import { parseOrigin, type Origin } from '../../envoy/endpoint.js';
import { envoyGatewayResources, FILTER_ORDER, routeNamePrefix } from '../../envoy/envoy-gateway.js';
import { istioResources } from '../../envoy/istio.js';
import { serviceOf, type MeshSettings } from '../../envoy/kubernetes.js';
import { within } from '../../files/file-error.js';
import { assetId, badFlag, checked, maxMessageBytesOf, type CommonOptions } from './flags.js';
import { printYaml, yamlOf } from './print-yaml.js';

interface MeshOptions extends CommonOptions {
  readonly name: string;
  readonly namespace: string;
  readonly asset?: string;
  readonly extproc: string;
  readonly egress?: string;
  readonly port: string;
}

export interface IstioOptions extends MeshOptions {
  readonly selector?: string[];
  readonly gatewayRoute?: string;
}

export interface EnvoyGatewayOptions extends MeshOptions {
  readonly service?: string;
  readonly hostname?: string;
  readonly gateway?: string;
}

const NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const nameSchema = z.string().regex(NAME, 'must be a Kubernetes name: up to 63 of a-z, 0-9 and inner "-"');
const hostnameSchema = z
  .string()
  .regex(/^(\*\.)?[a-z0-9.-]+$/, 'must be a host name, without scheme or port');
const portSchema = z.int('must be a port number').min(1).max(65_535);

function meshSettings(options: MeshOptions): MeshSettings & { port: number } {
  const extproc = within('--extproc', () => parseHostPort(options.extproc));
  within('--extproc', () => serviceOf(extproc));
  return {
    name: checked('--name', nameSchema, options.name),
    namespace: checked('--namespace', nameSchema, options.namespace),
    asset: assetId('--asset', options.asset ?? options.name),
    extproc,
    egress: options.egress === undefined ? undefined : vendorOrigin(options.egress),
    port: checked('--port', portSchema, Number(options.port)),
    maxMessageBytes: maxMessageBytesOf(options),
  };
}

function vendorOrigin(url: string): Origin {
  const origin = parseOrigin(url, '--egress');
  if (!origin.tls || isIP(origin.host) !== 0)
    throw badFlag('--egress', 'must be an https:// URL with a host name');
  return origin;
}

function print({ json }: CommonOptions, comment: string[], items: object[]): void {
  if (json) console.log(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2));
  else printYaml(comment, items);
}

function labelOf(text: string): [string, string] {
  const [, key, value] = /^([\w./-]+)=([\w.-]+)$/.exec(text) ?? [];
  if (key === undefined || value === undefined)
    throw badFlag('--selector', 'must be LABEL=VALUE, such as app=mcp');
  return [key, value];
}

export function generateIstio(options: IstioOptions): void {
  const settings = meshSettings(options);
  const { name, egress } = settings;
  const { gatewayRoute } = options;
  if (gatewayRoute !== undefined) {
    if (egress) throw badFlag('--gateway-route', "can't go with --egress");
    if (!options.selector) throw badFlag('--gateway-route', "needs the gateway's --selector");
    if (gatewayRoute === '') throw badFlag('--gateway-route', 'must be the name of a route');
  }
  const selector = Object.fromEntries((options.selector ?? (egress ? [] : [`app=${name}`])).map(labelOf));
  const comment = [
    'Made by "driftgate generate istio". After applying it, check the route with "driftgate doctor URL".',
    ...(egress ? [`Agents call http://${egress.host}, and their sidecars originate TLS.`] : []),
  ];
  print(options, comment, istioResources({ ...settings, selector, gatewayRoute }));
}

export function generateEnvoyGateway(options: EnvoyGatewayOptions): void {
  const common = meshSettings(options);
  const settings = {
    ...common,
    service: checked('--service', nameSchema, options.service ?? common.name),
    hostname: checked('--hostname', hostnameSchema.optional(), options.hostname),
    gateway: checked('--gateway', nameSchema.optional(), options.gateway),
  };
  const quoted = (value: object) => ['', ...yamlOf(value).replace(/^/gm, '  ').split('\n')];
  const comment = [
    'Made by "driftgate generate envoy-gateway". After applying it, check the route with "driftgate doctor URL".',
    "driftgate's config must map the route to its asset:",
    ...quoted({ assets: { [settings.asset]: { routes: [routeNamePrefix(settings)] } } }),
  ];
  if (settings.gateway !== undefined) {
    comment.push(
      'If the Gateway has a ClientTrafficPolicy, merge the one below into it. Its EnvoyProxy needs:',
      ...quoted({ filterOrder: FILTER_ORDER }),
    );
  }
  if (settings.egress) comment.push('Envoy Gateway must run with extensionApis.enableBackend.');
  print(options, comment, envoyGatewayResources(settings));
}
