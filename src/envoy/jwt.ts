import { JWT_FILTER, typed } from './filter-settings.js';
import type { Pem } from './tls.js';

export const JWKS_CLUSTER = 'jwks';

export interface JwtSettings {
  readonly issuer: string;
  readonly audience: string;
  /** A URL, or the key set itself. */
  readonly jwks: string | Pem;
}

/** A client reads the OAuth metadata to learn where tokens come from. */
const RULES = [
  { match: { prefix: '/.well-known/', headers: [{ name: ':method', string_match: { exact: 'GET' } }] } },
  { match: { prefix: '/' }, requires: { provider_name: 'caller' } },
];

/** Demands a bearer token, and leaves its claims where the filter reads the caller from. */
export function jwtFilter({ issuer, audience, jwks }: JwtSettings) {
  const keys =
    typeof jwks === 'string'
      ? { remote_jwks: { http_uri: { uri: jwks, cluster: JWKS_CLUSTER, timeout: '5s' } } }
      : { local_jwks: jwks };
  const provider = {
    issuer,
    audiences: [audience],
    ...keys,
    forward: true,
    payload_in_metadata: 'caller',
  };
  return {
    name: JWT_FILTER,
    typed_config: typed('filters.http.jwt_authn.v3.JwtAuthentication', {
      providers: { caller: provider },
      rules: RULES,
    }),
  };
}
