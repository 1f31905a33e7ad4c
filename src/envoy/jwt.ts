import { JWT_FILTER, typed } from './filter-settings.js';
import type { Pem } from './tls.js';

export const JWKS_CLUSTER = 'jwks';

export interface JwtSettings {
  readonly issuer: string;
  readonly audience?: string | undefined;
  /** A URL, or the key set itself. */
  readonly jwks: string | Pem;
}

/** Verifies bearer tokens, and leaves their claims where the filter reads the caller from. */
export function jwtFilter({ issuer, audience, jwks }: JwtSettings) {
  const keys =
    typeof jwks === 'string'
      ? { remote_jwks: { http_uri: { uri: jwks, cluster: JWKS_CLUSTER, timeout: '5s' } } }
      : { local_jwks: jwks };
  const provider = {
    issuer,
    ...(audience !== undefined && { audiences: [audience] }),
    ...keys,
    forward: true,
    payload_in_metadata: 'caller',
  };
  return {
    name: JWT_FILTER,
    typed_config: typed('filters.http.jwt_authn.v3.JwtAuthentication', {
      providers: { caller: provider },
      // A request with no token has no caller, and so no mandate. It goes on to the server, whose
      // challenge starts the client's OAuth flow.
      rules: [
        {
          match: { prefix: '/' },
          requires: { requires_any: { requirements: [{ provider_name: 'caller' }, { allow_missing: {} }] } },
        },
      ],
    }),
  };
}
