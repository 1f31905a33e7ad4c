import { isLoopback } from '../../api/address.js';
import { parseEndpoint, parseOrigin, type Endpoint } from '../../envoy/endpoint.js';
import type { JwtSettings } from '../../envoy/jwt.js';
import { standaloneConfig, type GuardedRoute } from '../../envoy/standalone.js';
import type { ClientTls, Identity, ServerTls } from '../../envoy/tls.js';
import { assetId, badFlag, listenAddress, maxMessageBytesOf, type CommonOptions } from './flags.js';
import { printYaml } from './print-yaml.js';

type TextFlag =
  | 'upstream'
  | 'asset'
  | 'upstreamCa'
  | `extproc${'Ca' | 'Name' | 'Cert' | 'Key'}`
  | `tls${'Cert' | 'Key' | 'ClientCa'}`
  | `jwt${'Issuer' | 'Audience'}`
  | 'jwks';

export interface EnvoyOptions extends CommonOptions, Partial<Record<TextFlag, string>> {
  readonly listen: string;
  readonly route?: string[];
  readonly stripPrefix?: boolean;
  readonly extproc?: string[];
}

const file = (filename: string | undefined) => (filename === undefined ? undefined : { filename });

export function generateEnvoy(options: EnvoyOptions): void {
  const extproc = replicasOf(options);
  const config = standaloneConfig({
    listen: listenAddress(options.listen),
    listenTls: listenTlsOf(options),
    routes: routesOf(options),
    upstreamCa: file(options.upstreamCa),
    extproc,
    extprocTls: extprocTlsOf(options, extproc),
    jwt: jwtOf(options),
    maxMessageBytes: maxMessageBytesOf(options),
  });
  if (options.json) console.log(JSON.stringify(config, null, 2));
  else printYaml(['Made by "driftgate generate envoy". Run it with: envoy -c FILE'], [config]);
}

function replicasOf({ extproc = ['127.0.0.1:9002'] }: EnvoyOptions): Endpoint[] {
  const replicas = extproc.map((address) => parseEndpoint(address, '--extproc'));
  if (new Set(replicas.map((replica) => 'path' in replica)).size > 1) {
    throw badFlag('--extproc', 'give ports or Unix sockets, not both');
  }
  return replicas;
}

function routesOf({ route, upstream, asset, stripPrefix }: EnvoyOptions): GuardedRoute[] {
  if (route === undefined) {
    if (stripPrefix) throw badFlag('--strip-prefix', 'needs --route');
    const origin = parseOrigin(upstream ?? 'http://127.0.0.1:8080', '--upstream');
    return [
      { prefix: '/', upstream: origin, asset: asset === undefined ? asset : assetId('--asset', asset) },
    ];
  }
  if (upstream !== undefined || asset !== undefined) {
    throw badFlag('--route', 'names its own asset and server: leave out --upstream and --asset');
  }
  const prefixes = new Set<string>();
  return route.map((text) => {
    const [, prefix, id, url] = /^(\/|(?:\/[\w~-][\w.~-]*)+),(.+),(https?:.*)$/.exec(text) ?? [];
    if (prefix === undefined || id === undefined || url === undefined) {
      throw badFlag('--route', 'must be PREFIX,ASSET,URL, such as /billing,billing,http://10.0.0.7:8080');
    }
    if (prefixes.has(prefix)) throw badFlag('--route', `${prefix} is given twice`);
    prefixes.add(prefix);
    return { prefix, stripPrefix, asset: assetId('--route', id), upstream: parseOrigin(url, '--route') };
  });
}

function identityOf(flags: string, cert: string | undefined, key: string | undefined): Identity | undefined {
  if (cert !== undefined && key !== undefined) return { cert: { filename: cert }, key: { filename: key } };
  if (cert === undefined && key === undefined) return undefined;
  throw badFlag(`${flags}-cert and ${flags}-key`, 'give both or neither');
}

function listenTlsOf({ tlsCert, tlsKey, tlsClientCa }: EnvoyOptions): ServerTls | undefined {
  const identity = identityOf('--tls', tlsCert, tlsKey);
  if (!identity && tlsClientCa !== undefined)
    throw badFlag('--tls-client-ca', 'needs --tls-cert and --tls-key');
  return identity && { ...identity, clientCa: file(tlsClientCa) };
}

function extprocTlsOf(options: EnvoyOptions, [first]: Endpoint[]): ClientTls | undefined {
  const identity = identityOf('--extproc', options.extprocCert, options.extprocKey);
  if (options.extprocCa === undefined) {
    if (identity ?? options.extprocName)
      throw badFlag('--extproc-ca', 'is needed to reach driftgate over TLS');
    return undefined;
  }
  const serverName = options.extprocName ?? (first && 'host' in first ? first.host : 'localhost');
  return { ca: { filename: options.extprocCa }, serverName, identity };
}

function jwtOf({ jwtIssuer: issuer, jwtAudience: audience, jwks }: EnvoyOptions): JwtSettings | undefined {
  if ((issuer ?? audience ?? jwks) === undefined) return undefined;
  if (!issuer || !audience || !jwks)
    throw badFlag('--jwt-issuer, --jwt-audience and --jwks', 'give all three');
  if (!/^https?:/.test(jwks)) return { issuer, audience, jwks: { filename: jwks } };
  const { tls, host } = parseOrigin(jwks, '--jwks');
  if (!tls && !isLoopback(host))
    throw badFlag('--jwks', 'keys fetched over http:// could be replaced on the way');
  return { issuer, audience, jwks };
}
