import { isJsonObject } from '../../base/json.js';
import type { CallerSource } from '../../config/mandates.js';
import { MAX_NAME_LENGTH } from '../../mandate/inline/stored-mandate.js';
import type { VerifiedIdentity } from '../payment-gate.js';

/** Undefined when Envoy verified nobody, or two tokens that disagree. */
export function callerOf(source: CallerSource, identity: VerifiedIdentity): string | undefined {
  if ('fixed' in source) return source.fixed;
  const names =
    'peerIdentity' in source
      ? [identity.peer]
      : Object.values(identity.jwtPayloads ?? {})
          .filter(isJsonObject)
          .filter((payload) => Object.hasOwn(payload, source.jwtClaim))
          .map((payload) => payload[source.jwtClaim]);
  const [name] = names;
  const isName = typeof name === 'string' && name !== '' && name.length <= MAX_NAME_LENGTH;
  return isName && names.every((other) => other === name) ? name : undefined;
}
