import { canonicalJson } from '../base/canonical.js';
import { DriftgateError, messageOf } from '../base/error.js';
import { isJsonObject, type Json, type JsonObject } from '../base/json.js';
import { sha256 } from '../base/sha256.js';
import { parseJson } from '../mcp/parse-json.js';
import { checkpointSchema, FORMAT_VERSION, isSigned, NO_HASH, type Checkpoint } from './checkpoint.js';

/** A recorded argument is short, but may be nothing but brackets. */
const MAX_DEPTH = 1100;

export interface Verification {
  readonly ok: boolean;
  /** How many were read before the end, or before the fault. */
  readonly receipts: number;
  readonly hash: string;
  /** The keys whose signatures were checked. */
  readonly keys: string[];
  readonly logged_checkpoints: number;
  /** The first receipt that is wrong, missing or not vouched for. */
  readonly broken?: { readonly seq: number; readonly problem: string };
}

export interface Trust {
  /** Public keys in base64url; `any` takes each checkpoint's word for its key. */
  readonly keys: ReadonlySet<string> | 'any';
  /** Checkpoints that were kept apart from the store. */
  readonly logged: readonly Checkpoint[];
}

class Broken extends Error {
  constructor(
    readonly seq: number,
    problem: string,
  ) {
    super(problem);
  }
}

class Verifier {
  seq = 0;
  hash = NO_HASH;
  readonly keys = new Set<string>();
  /** The last receipt under a checkpoint of the ledger's own, and under any that matched. */
  #signed = 0;
  #vouched = 0;
  /** The next one last. */
  readonly #logged: Checkpoint[];

  constructor(private readonly trust: Trust) {
    this.#logged = trust.logged.toSorted((a, b) => b.seq - a.seq);
  }

  read(line: string): void {
    let entry: Json;
    try {
      entry = parseJson(Buffer.from(line), MAX_DEPTH);
    } catch (caught) {
      throw new Broken(this.seq + 1, `it can't be read: ${messageOf(caught).replace(/^line 1, /, '')}`);
    }
    if (!isJsonObject(entry)) throw new Broken(this.seq + 1, 'it is not a JSON object');
    if (typeof entry.v === 'number' && entry.v > FORMAT_VERSION) {
      throw new DriftgateError(
        'input',
        `receipt ${this.seq + 1} has format ${entry.v}, and this driftgate reads up to ${FORMAT_VERSION}; upgrade driftgate`,
      );
    }
    if (entry.type !== 'checkpoint') return this.#receipt(entry);
    this.#checkpoint(entry, 'the checkpoint');
    this.#signed = this.seq;
  }

  end(): void {
    const [last] = this.#logged;
    if (last) this.#checkpoint(last, 'a logged checkpoint');
    if (this.#signed < this.seq) {
      throw new Broken(
        this.seq + 1,
        `no checkpoint follows receipt ${this.seq}: the end was cut off or added to`,
      );
    }
  }

  #receipt({ hash, ...body }: JsonObject): void {
    const seq = this.seq + 1;
    if (body.seq !== seq) {
      throw new Broken(seq, `it is missing: in its place is receipt ${JSON.stringify(body.seq ?? null)}`);
    }
    if (hash !== sha256(canonicalJson(body))) throw new Broken(seq, "its content doesn't match its hash");
    if (body.prev !== this.hash) {
      throw new Broken(Math.max(this.seq, 1), `its hash is not the one that receipt ${seq} was chained to`);
    }
    if (body.type === 'handover')
      this.#checkpoint(body.checkpoint, `the checkpoint quoted in receipt ${seq}`);
    this.seq = seq;
    this.hash = hash;
    while (this.#logged.at(-1)?.seq === seq) this.#checkpoint(this.#logged.pop(), 'a logged checkpoint');
  }

  #checkpoint(value: Json | undefined, name: string): void {
    const { data: checkpoint } = checkpointSchema.safeParse(value);
    const doubted = Math.min(this.#vouched + 1, this.seq || 1);
    if (!checkpoint || !isSigned(checkpoint)) throw new Broken(doubted, `${name} has no valid signature`);
    const { key, seq, hash } = checkpoint;
    if (this.trust.keys !== 'any' && !this.trust.keys.has(key)) {
      throw new Broken(doubted, `${name} is signed by the key ${key}, which is not trusted`);
    }
    if (seq > this.seq) throw new Broken(this.seq + 1, `it is missing: ${name} vouches for ${seq} receipts`);
    if (seq < this.seq) throw new Broken(seq + 1, `${name} vouches for only ${seq} of ${this.seq} receipts`);
    if (hash !== this.hash) {
      throw new Broken(
        doubted,
        `${name} doesn't match: the chain was rewritten between here and receipt ${seq}`,
      );
    }
    this.keys.add(key);
    this.#vouched = seq;
  }
}

/** Checks an export, given in pages of lines. */
export async function verifyLines(
  pages: AsyncIterable<readonly string[]>,
  trust: Trust,
): Promise<Verification> {
  const verifier = new Verifier(trust);
  let broken: Verification['broken'];
  try {
    for await (const lines of pages) {
      for (const line of lines) if (line.trim() !== '') verifier.read(line);
    }
    verifier.end();
  } catch (caught) {
    if (!(caught instanceof Broken)) throw caught;
    broken = { seq: caught.seq, problem: caught.message };
  }
  const { seq: receipts, hash, keys } = verifier;
  const logged_checkpoints = trust.logged.length;
  return { ok: !broken, receipts, hash, keys: [...keys], logged_checkpoints, ...(broken && { broken }) };
}

/** The checkpoints in a service's log. Other lines, and whatever a collector put before the JSON, are skipped. */
export async function loggedCheckpoints(
  pages: AsyncIterable<readonly string[]>,
  source: string,
): Promise<Checkpoint[]> {
  const found: Checkpoint[] = [];
  let number = 0;
  for await (const lines of pages) {
    for (const line of lines) {
      number++;
      const [, json] = /"checkpoint":\s*(\{[^{}]*\})/.exec(line) ?? [];
      if (json === undefined) continue;
      try {
        found.push(checkpointSchema.parse(JSON.parse(json)));
      } catch (cause) {
        throw new DriftgateError('input', `${source}: line ${number}: the checkpoint can't be read`, {
          cause,
        });
      }
    }
  }
  return found;
}
