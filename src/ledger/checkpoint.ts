import { createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import { z } from 'zod';
import { canonicalJson } from '../base/canonical.js';

/** Of receipts and checkpoints. */
export const FORMAT_VERSION = 1;

/** The `prev` of the first receipt. */
export const NO_HASH = '0'.repeat(64);

export const checkpointSchema = z.strictObject({
  v: z.literal(FORMAT_VERSION),
  type: z.literal('checkpoint'),
  seq: z.int().min(1),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  time: z.string(),
  key: z.string().regex(/^[\w-]{43}$/),
  signature: z.base64url(),
});

/** A signed statement that receipt `seq` has this hash. Through the chain, it vouches for all before it. */
export type Checkpoint = z.output<typeof checkpointSchema>;

/** An Ed25519 key's public half, in base64url. */
export function publicKeyText(key: KeyObject): string {
  return key.export({ format: 'jwk' }).x as string;
}

export class Signer {
  readonly publicKey: string;

  constructor(private readonly privateKey: KeyObject) {
    this.publicKey = publicKeyText(privateKey);
  }

  checkpoint(seq: number, hash: string, time: string): Checkpoint {
    const statement = {
      v: FORMAT_VERSION,
      type: 'checkpoint',
      seq,
      hash,
      time,
      key: this.publicKey,
    } as const;
    const signature = sign(null, Buffer.from(canonicalJson(statement)), this.privateKey);
    return { ...statement, signature: signature.toString('base64url') };
  }
}

/** Whether the key that it names signed it. Whether that key is to be trusted is another question. */
export function isSigned({ signature, ...statement }: Checkpoint): boolean {
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: statement.key } });
  return verify(null, Buffer.from(canonicalJson(statement)), key, Buffer.from(signature, 'base64url'));
}
