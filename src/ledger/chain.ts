import { canonicalJson } from '../base/canonical.js';
import { DriftgateError } from '../base/error.js';
import type { JsonObject } from '../base/json.js';
import { sha256 } from '../base/sha256.js';
import { checkpointSchema, FORMAT_VERSION, isSigned, NO_HASH } from './checkpoint.js';
import type { Checkpoint, Signer } from './checkpoint.js';
import { inChunks, type Db, type Tables } from './tables.js';

export type ReceiptType = 'decision' | 'outcome' | 'release' | 'add' | 'revoke' | 'handover';

function parseHead(text: string | null): Checkpoint | undefined {
  try {
    return text === null ? undefined : checkpointSchema.parse(JSON.parse(text));
  } catch (cause) {
    const message = "the ledger's last checkpoint is damaged; run `driftgate audit verify`";
    throw new DriftgateError('unavailable', message, { cause });
  }
}

/** The end of the receipt chain, within one transaction. */
export class Chain {
  readonly #added: Tables['ledger_receipts'][] = [];
  readonly #time: string;
  #last: { seq: number; hash: string };
  #handover: Checkpoint | undefined;

  private constructor(
    private readonly db: Db,
    private readonly signer: Signer,
    readonly now: number,
    head: Checkpoint | undefined,
    /** Whoever adds or revokes a mandate gives it a new, random value. */
    public mandatesVersion: string,
  ) {
    this.#time = new Date(now).toISOString();
    this.#last = head ?? { seq: 0, hash: NO_HASH };
  }

  /**
   * `mine` is the last checkpoint that this process committed. Our signature will cover all that is in the
   * store, so an end that our key didn't sign, or one that has moved back, is first quoted in a `handover`
   * receipt. Otherwise the next payment would launder a forged or shortened chain.
   */
  static async open(db: Db, signer: Signer, now: number, mine: Checkpoint | undefined): Promise<Chain> {
    const row = await db.selectFrom('ledger_head').selectAll().executeTakeFirstOrThrow();
    const isMine = row.checkpoint === JSON.stringify(mine);
    const head = isMine ? mine : parseHead(row.checkpoint);
    const chain = new Chain(db, signer, now, head, row.mandates_version);
    if (isMine) return chain;
    if (mine && mine.seq >= (head?.seq ?? 0)) chain.#handover = mine;
    else if (head && !(head.key === signer.publicKey && isSigned(head))) chain.#handover = head;
    return chain;
  }

  /** Returns the receipt's number. */
  append(type: ReceiptType, fields: JsonObject): number {
    const checkpoint = this.#handover;
    this.#handover = undefined;
    if (checkpoint) this.append('handover', { checkpoint, key: this.signer.publicKey });

    const seq = this.#last.seq + 1;
    const receipt = { ...fields, v: FORMAT_VERSION, seq, time: this.#time, type, prev: this.#last.hash };
    const body = canonicalJson(receipt);
    this.#last = { seq, hash: sha256(body) };
    this.#added.push({ seq, hash: this.#last.hash, body });
    return seq;
  }

  /** Writes the new receipts, if there are any, and signs the last. */
  async save(): Promise<Checkpoint | undefined> {
    if (this.#added.length === 0) return undefined;
    for (const rows of inChunks(this.#added))
      await this.db.insertInto('ledger_receipts').values(rows).execute();
    const checkpoint = this.signer.checkpoint(this.#last.seq, this.#last.hash, this.#time);
    await this.db
      .updateTable('ledger_head')
      .set({ checkpoint: JSON.stringify(checkpoint), mandates_version: this.mandatesVersion })
      .execute();
    return checkpoint;
  }
}
