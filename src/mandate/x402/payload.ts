import { isJsonObject } from '../../base/json.js';
import { foldKey } from '../../mcp/fold-key.js';
import { InvalidInputError, validate } from '../fields.js';
import { demandAllowanceForPermit2, eip3009Transfer, permit2Transfer, type Transfer } from './transfer.js';
import type { Domain } from './typed-data.js';
import { V1_TOKENS } from './v1-tokens.js';
import * as wire from './wire.js';

/** The transfer that an x402 `PaymentPayload` authorises. Throws an InvalidInputError if it proves none. */
export function transferOf(payment: unknown): Transfer {
  const { x402Version } = validate(wire.versioned, payment, 'it');
  return x402Version === 1 ? version1Transfer(payment) : version2Transfer(payment);
}

function version1Transfer(payment: unknown): Transfer {
  const { network, payload } = validate(wire.version1, payment, 'it');
  const token = V1_TOKENS.get(network);
  if (token) return eip3009Transfer(payload, token);
  throw new InvalidInputError('network', `must be one of ${[...V1_TOKENS.keys()].join(', ')} in version 1`);
}

function version2Transfer(payment: unknown): Transfer {
  const { accepted, payload, extensions } = validate(wire.version2, payment, 'it');
  const chainId = BigInt(accepted.network.slice('eip155:'.length));
  const token = (): Domain => ({
    ...validate(wire.domainNames, accepted.extra, 'accepted.extra'),
    chainId,
    contract: accepted.asset,
  });
  const transfer =
    accepted.scheme === 'exact' && !('permit2Authorization' in payload)
      ? eip3009Transfer(validate(wire.eip3009Payload, payload, 'payload'), token())
      : permit2Transfer(validate(wire.permit2Payload, payload, 'payload'), chainId, accepted.scheme);

  // `accepted` is not signed. Where it disagrees, the server and the chain would see different payments.
  const signed = { amount: transfer.amount, payTo: transfer.to, asset: transfer.token };
  for (const field of ['amount', 'payTo', 'asset'] as const) {
    if (accepted[field] !== signed[field]) {
      throw new InvalidInputError(
        `accepted.${field}`,
        `is ${accepted[field]}, but ${signed[field]} was signed`,
      );
    }
  }
  checkSponsoring(extensions, token);
  return transfer;
}

/** Two extensions carry a signature of their own. Without one, they only echo the server's offer. */
function checkSponsoring(extensions: unknown, token: () => Domain): void {
  const infoOf = (extension: string) => member(member(extensions, extension), 'info');
  if (member(infoOf('erc20ApprovalGasSponsoring'), 'signedTransaction') !== undefined) {
    throw new InvalidInputError(
      'extensions.erc20ApprovalGasSponsoring',
      'holds a signed transaction, which could move anything; approve Permit2 beforehand',
    );
  }
  const permit = infoOf('eip2612GasSponsoring');
  if (member(permit, 'signature') !== undefined) {
    demandAllowanceForPermit2(validate(wire.eip2612Permit, permit), token());
  }
}

/** Finds a member as a server that ignores case would. */
function member(object: unknown, name: string): unknown {
  if (!isJsonObject(object)) return undefined;
  return Object.entries(object).find(([key]) => foldKey(key) === foldKey(name))?.[1];
}
