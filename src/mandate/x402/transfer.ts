import type { z } from 'zod';
import { InvalidInputError } from '../fields.js';
import { isSignedBy, struct, typedDataDigest, type Domain } from './typed-data.js';
import type { eip2612Permit, eip3009Payload, permit2Payload } from './wire.js';

/** What a signature lets its holder do on chain. Addresses are in lower case. */
export interface Transfer {
  readonly method: 'eip3009' | 'permit2';
  readonly chainId: bigint;
  readonly token: string;
  readonly from: string;
  readonly to: string;
  /** In the token's smallest unit. */
  readonly amount: bigint;
  /** Unix seconds; it can be settled at both ends. */
  readonly validFrom: bigint;
  readonly validUntil: bigint;
  /** The contract that honours each of a payer's nonces once. */
  readonly nonceKeeper: string;
  readonly nonce: string;
  /** The EIP-712 digest, which covers all of the above. */
  readonly digest: string;
}

const PERMIT2 = '0x000000000022d473030f116ddee9f6b43ac78ba3';
const TOKEN_PERMISSIONS = 'TokenPermissions(address token,uint256 amount)';

const transferWithAuthorization = struct(
  'TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)',
);
const tokenPermissions = struct(TOKEN_PERMISSIONS);
const permit = struct('Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)');

function permit2Scheme(proxy: string, witnessType: string) {
  const permitType =
    'PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,Witness witness)';
  return {
    proxy,
    witness: struct(witnessType),
    permit: struct(permitType + TOKEN_PERMISSIONS + witnessType),
  };
}

const PERMIT2_SCHEMES = {
  exact: permit2Scheme(
    '0x402085c248eea27d92e8b30b2c58ed07f9e20001',
    'Witness(address to,uint256 validAfter)',
  ),
  upto: permit2Scheme(
    '0x4020a4f3b7b90cca423b9fabcc0ce57c6c240002',
    'Witness(address to,address facilitator,uint256 validAfter)',
  ),
};

function demandSignature(field: string, from: string, domain: Domain, hash: string, signature: string) {
  const digest = typedDataDigest(domain, hash);
  if (isSignedBy(from, digest, signature)) return digest;
  throw new InvalidInputError(
    field,
    `was not made by ${from} for these values, at contract ${domain.contract} on chain ${domain.chainId}`,
  );
}

/** The token and the chain are only in the domain, so it is the signature that proves them. */
export function eip3009Transfer(payload: z.output<typeof eip3009Payload>, token: Domain): Transfer {
  const { from, to, value, validAfter, validBefore, nonce } = payload.authorization;
  const hash = transferWithAuthorization(from, to, value, validAfter, validBefore, nonce);
  return {
    method: 'eip3009',
    chainId: token.chainId,
    token: token.contract,
    from,
    to,
    amount: value,
    validFrom: validAfter + 1n,
    validUntil: validBefore - 1n,
    nonceKeeper: token.contract,
    nonce,
    digest: demandSignature('payload.signature', from, token, hash, payload.signature),
  };
}

export function permit2Transfer(
  payload: z.output<typeof permit2Payload>,
  chainId: bigint,
  schemeName: keyof typeof PERMIT2_SCHEMES,
): Transfer {
  const { from, permitted, spender, nonce, deadline, witness } = payload.permit2Authorization;
  const scheme = PERMIT2_SCHEMES[schemeName];
  // Permit2 lets the spender send the tokens anywhere. Only the x402 proxy is bound to `witness.to`.
  if (spender !== scheme.proxy) {
    throw new InvalidInputError('permit2Authorization.spender', `must be the x402 proxy ${scheme.proxy}`);
  }
  const facilitator = witness.facilitator === undefined ? [] : [witness.facilitator];
  const hash = scheme.permit(
    tokenPermissions(permitted.token, permitted.amount),
    spender,
    nonce,
    deadline,
    scheme.witness(witness.to, ...facilitator, witness.validAfter),
  );
  const domain = { name: 'Permit2', chainId, contract: PERMIT2 };
  return {
    method: 'permit2',
    chainId,
    token: permitted.token,
    from,
    to: witness.to,
    amount: permitted.amount,
    validFrom: witness.validAfter,
    validUntil: deadline,
    nonceKeeper: PERMIT2,
    nonce: String(nonce),
    digest: demandSignature('payload.signature', from, domain, hash, payload.signature),
  };
}

/** An allowance for Permit2 moves nothing by itself. One for anybody else would be a second payment. */
export function demandAllowanceForPermit2(
  { from, amount, nonce, deadline, signature }: z.output<typeof eip2612Permit>,
  token: Domain,
): void {
  const hash = permit(from, PERMIT2, amount, nonce, deadline);
  demandSignature('the EIP-2612 permit for Permit2', from, token, hash, signature);
}
