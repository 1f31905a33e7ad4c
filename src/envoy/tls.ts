import { isIP } from 'node:net';
import { typed } from './filter-settings.js';

/** PEM text, or a file where Envoy runs. */
export type Pem = { readonly filename: string } | { readonly inline_string: string };

/** Where Debian, Ubuntu and so the official Envoy and Istio images keep the public roots. */
export const SYSTEM_ROOTS = { filename: '/etc/ssl/certs/ca-certificates.crt' };

export interface Identity {
  readonly cert: Pem;
  readonly key: Pem;
}

export interface ClientTls {
  readonly ca: Pem;
  /** The name that the server's certificate must bear. */
  readonly serverName: string;
  readonly identity?: Identity | undefined;
}

export interface ServerTls extends Identity {
  /** Demands a client certificate from this authority. */
  readonly clientCa?: Pem | undefined;
}

const certificates = ({ cert, key }: Identity) => [{ certificate_chain: cert, private_key: key }];

export function clientTlsSocket({ ca, serverName, identity }: ClientTls, alpn: string[]): object {
  const isAddress = isIP(serverName) !== 0;
  return {
    name: 'envoy.transport_sockets.tls',
    typed_config: typed('transport_sockets.tls.v3.UpstreamTlsContext', {
      ...(!isAddress && { sni: serverName }),
      common_tls_context: {
        // As a client, Envoy stops at TLS 1.2 and checks no name, unless it is told to.
        tls_params: { tls_maximum_protocol_version: 'TLSv1_3' },
        alpn_protocols: alpn,
        ...(identity && { tls_certificates: certificates(identity) }),
        validation_context: {
          trusted_ca: ca,
          match_typed_subject_alt_names: [
            { san_type: isAddress ? 'IP_ADDRESS' : 'DNS', matcher: { exact: serverName } },
          ],
        },
      },
    }),
  };
}

export function serverTlsSocket(tls: ServerTls): object {
  return {
    name: 'envoy.transport_sockets.tls',
    typed_config: typed('transport_sockets.tls.v3.DownstreamTlsContext', {
      ...(tls.clientCa && { require_client_certificate: true }),
      common_tls_context: {
        alpn_protocols: ['h2', 'http/1.1'],
        tls_certificates: certificates(tls),
        ...(tls.clientCa && { validation_context: { trusted_ca: tls.clientCa } }),
      },
    }),
  };
}
