import { createRequire } from 'node:module';
import { keccak_256 } from '@noble/hashes/sha3.js';
import type * as Secp256k1 from 'tiny-secp256k1';

/** A uint256, or the hex of an address or a hash: each fills one 32-byte word. */
type Word = bigint | string;

const keccak = (bytes: Uint8Array): string => `0x${Buffer.from(keccak_256(bytes)).toString('hex')}`;
const hashText = (text: string): string => keccak(Buffer.from(text));
const wordHex = (word: Word): string =>
  (typeof word === 'bigint' ? word.toString(16) : word.slice(2)).padStart(64, '0');

/** The EIP-712 `hashStruct` of a type, given as its `encodeType` text. It takes the members in order. */
export function struct(type: string): (...members: Word[]) => string {
  const typeHash = hashText(type);
  return (...members) => keccak(Buffer.from([typeHash, ...members].map(wordHex).join(''), 'hex'));
}

const versioned = struct(
  'EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)',
);
const unversioned = struct('EIP712Domain(string name,uint256 chainId,address verifyingContract)');

export interface Domain {
  readonly name: string;
  readonly version?: string;
  readonly chainId: bigint;
  readonly contract: string;
}

/** What a wallet signs for a struct under a domain. */
export function typedDataDigest({ name, version, chainId, contract }: Domain, structHash: string): string {
  const separator =
    version === undefined
      ? unversioned(hashText(name), chainId, contract)
      : versioned(hashText(name), hashText(version), chainId, contract);
  return keccak(Buffer.from(`1901${wordHex(separator)}${wordHex(structHash)}`, 'hex'));
}

let secp256k1: typeof Secp256k1 | undefined;

/** Whether the key of a lower-case address made a 65-byte signature. */
export function isSignedBy(address: string, digest: string, signature: string): boolean {
  const bytes = Buffer.from(signature.slice(2), 'hex');
  const v = bytes.readUInt8(64);
  const parity = v >= 27 ? v - 27 : v;
  if (parity !== 0 && parity !== 1) return false;
  // Its WebAssembly takes 10 MB, so it is loaded at the first payment.
  secp256k1 ??= createRequire(import.meta.url)('tiny-secp256k1') as typeof Secp256k1;
  try {
    const key = secp256k1.recover(Buffer.from(digest.slice(2), 'hex'), bytes.subarray(0, 64), parity, false);
    return key !== null && keccak(key.subarray(1)).slice(-40) === address.slice(2);
  } catch {
    // r or s is out of range.
    return false;
  }
}
