import { DriftgateError } from '../../base/error.js';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Each chunk costs memory beyond its bytes, so many small ones are merged. */
const MAX_LOOSE_CHUNKS = 1024;

/** The total that all exchanges may hold. */
export class ByteBudget {
  private used = 0;

  constructor(private readonly total: number) {}

  take(bytes: number): void {
    if (this.used + bytes > this.total) {
      throw new DriftgateError(
        'limit',
        `more than ${this.total} bytes are held in all (limits.maxHeldBytes)`,
      );
    }
    this.used += bytes;
  }

  giveBack(bytes: number): void {
    this.used -= bytes;
  }
}

export function tooLarge(maxBytes: number): DriftgateError {
  return new DriftgateError('limit', `it is larger than ${maxBytes} bytes (limits.maxMessageBytes)`);
}

/** The bytes of one unfinished message. They are copied only when they are looked at, and then at linear cost. */
export class HeldBytes {
  length = 0;
  private merged = NO_BYTES;
  private mergedLength = 0;
  private loose: Buffer[] = [];

  constructor(
    private readonly budget: ByteBudget,
    private readonly maxBytes: number,
  ) {}

  add(chunk: Buffer): void {
    if (chunk.length === 0) return;
    if (this.length + chunk.length > this.maxBytes) throw tooLarge(this.maxBytes);
    this.budget.take(chunk.length);
    this.length += chunk.length;
    if (this.loose.push(chunk) >= MAX_LOOSE_CHUNKS) this.view();
  }

  view(): Buffer {
    if (this.mergedLength === 0 && this.loose.length === 1) {
      this.merged = this.loose[0] as Buffer;
    } else if (this.loose.length > 0) {
      if (this.length > this.merged.length) {
        const grown = Buffer.allocUnsafe(
          Math.min(this.maxBytes, Math.max(this.length, 2 * this.merged.length)),
        );
        this.merged.copy(grown, 0, 0, this.mergedLength);
        this.merged = grown;
      }
      for (const chunk of this.loose) this.mergedLength += chunk.copy(this.merged, this.mergedLength);
    }
    this.loose = [];
    this.mergedLength = this.length;
    return this.merged.length === this.length ? this.merged : this.merged.subarray(0, this.length);
  }

  clear(): void {
    this.budget.giveBack(this.length);
    this.length = this.mergedLength = 0;
    this.merged = NO_BYTES;
    this.loose = [];
  }
}
