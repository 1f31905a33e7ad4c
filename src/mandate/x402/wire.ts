import { z } from 'zod';
import { mustBe, OBJECT } from '../fields.js';

// One spelling for each value, and no unknown member beside signed ones: a server must not be able to
// read another payment out of the same bytes.

function matching(pattern: RegExp, wanted: string) {
  return z.string(mustBe(wanted)).regex(pattern, mustBe(wanted));
}

function hex(bytes: number, wanted: string) {
  return matching(new RegExp(`^0x[0-9a-fA-F]{${2 * bytes}}$`), wanted).toLowerCase();
}

const text = z.string(mustBe('a string'));
const address = hex(20, 'an address');
const signature = hex(65, 'the 65-byte signature of a key (a contract wallet can only be checked on chain)');
const uint256 = matching(/^(0|[1-9]\d{0,77})$/, 'a whole number in a decimal string')
  .transform(BigInt)
  .refine((value) => value < 2n ** 256n, 'must fit in 256 bits');

export const eip3009Payload = z.strictObject(
  {
    signature,
    authorization: z.strictObject(
      {
        from: address,
        to: address,
        value: uint256,
        validAfter: uint256,
        validBefore: uint256,
        nonce: hex(32, '32 bytes in hex'),
      },
      OBJECT,
    ),
  },
  OBJECT,
);

export const permit2Payload = z.strictObject(
  {
    signature,
    permit2Authorization: z.strictObject(
      {
        from: address,
        permitted: z.strictObject({ token: address, amount: uint256 }, OBJECT),
        spender: address,
        nonce: z.union([uint256, hex(32, '32 bytes in hex').transform(BigInt)], mustBe('a 256-bit number')),
        deadline: uint256,
        witness: z.strictObject(
          { to: address, facilitator: address.optional(), validAfter: uint256 },
          OBJECT,
        ),
      },
      OBJECT,
    ),
  },
  OBJECT,
);

export const eip2612Permit = z.object(
  {
    from: address,
    amount: uint256,
    nonce: uint256,
    deadline: uint256,
    signature,
  },
  OBJECT,
);

const members = z.record(z.string(), z.unknown(), OBJECT);
const transferMethod = z.enum(['eip3009', 'permit2'], mustBe('"eip3009" or "permit2"'));

export const versioned = z.object({ x402Version: z.literal([1, 2], mustBe('1 or 2')) }, OBJECT);

export const version1 = z.strictObject(
  {
    x402Version: z.literal(1),
    scheme: z.literal('exact', mustBe('"exact"')),
    network: text,
    payload: eip3009Payload,
  },
  OBJECT,
);

export const version2 = z.strictObject(
  {
    x402Version: z.literal(2),
    resource: z.unknown().optional(),
    accepted: z.object(
      {
        scheme: z.enum(['exact', 'upto'], mustBe('"exact" or "upto"')),
        network: matching(/^eip155:[1-9]\d{0,31}$/, 'an EVM network, such as "eip155:8453"'),
        amount: uint256,
        asset: address,
        payTo: address,
        extra: z.looseObject({ assetTransferMethod: transferMethod.nullish() }, OBJECT).nullish(),
      },
      OBJECT,
    ),
    payload: members,
    extensions: members.nullish(),
  },
  OBJECT,
);

/** The name and version of a token's EIP-712 domain. */
export const domainNames = z.object({ name: text, version: text }, OBJECT);
