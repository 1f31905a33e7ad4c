import type { Clock } from '../base/clock.js';
import type { JsonObject } from '../base/json.js';
import { Lazy } from '../base/lazy.js';
import type { StoredMandate } from '../mandate/inline/stored-mandate.js';
import type { Store, StoreLocation } from '../store/store.js';
import { Accounts } from './accounts.js';
import { Chain } from './chain.js';
import type { Checkpoint, Signer } from './checkpoint.js';
import { keepContinuations, knownContinuations } from './continuations.js';
import { decide, onceKeyOf, release, type Books, type Decision, type LedgerRequest } from './decide.js';
import { GroupCommit } from './group-commit.js';
import { Holdings } from './holdings.js';
import { addMandate, listMandates, revokeMandates, type Selection } from './stored-mandates.js';
import { LEDGER_SCHEMA, type Db, type Tables } from './tables.js';

export interface LedgerOptions {
  readonly location: StoreLocation;
  /** Asked for at the first write. */
  readonly signer: () => Promise<Signer>;
  readonly clock: Clock;
  /** Called after each commit. */
  readonly onCheckpoint?: (checkpoint: Checkpoint) => void;
}

/** What became of an allowed call. */
export interface Outcome {
  /** The number of its ALLOW receipt. */
  readonly of: number;
  readonly outcome: string;
  readonly details?: JsonObject;
  /** The call provably didn't execute. */
  readonly release: boolean;
  /** The key under which it may be resumed. */
  readonly continuation?: string | undefined;
}

type Entry = LedgerRequest | Outcome;

/** Stored mandates, their reservations and the receipts. Each write is on disk when its promise resolves. */
export class Ledger {
  readonly #holdings = new Holdings();
  readonly #group = new GroupCommit((entries: Entry[]) =>
    this.#write((books, db) => this.#enter(books, db, entries)),
  );
  readonly #store;
  readonly #signer;
  #mine: Checkpoint | undefined;

  constructor(private readonly options: LedgerOptions) {
    this.#store = new Lazy(async () => {
      // A service without mandates never pays for loading the database code.
      const { openStore } = await import('../store/store.js');
      return openStore<Tables>(options.location, LEDGER_SCHEMA);
    });
    this.#signer = new Lazy(options.signer);
  }

  /** Finds out now what the first write would. */
  async open(): Promise<void> {
    await this.#signer.get();
    await this.#store.get();
  }

  /** One decision for each claim. */
  decide(request: LedgerRequest): Promise<Decision[]> {
    return this.#group.submit(request);
  }

  async conclude(outcome: Outcome): Promise<void> {
    await this.#group.submit(outcome);
  }

  /** `by` names the interface, for the receipt. */
  add(mandate: StoredMandate, by: string) {
    return this.#write(({ chain }, db) => addMandate(db, chain, mandate, by));
  }

  revoke(selection: Selection, by: string) {
    return this.#write(({ chain }, db) => revokeMandates(db, chain, selection, by));
  }

  /** Undefined when that receipt holds no reservation. */
  async release(seq: number, by: string) {
    const [released] = await this.#write((books) => release(books, new Map([[seq, by]])));
    return released;
  }

  async list(caller?: string) {
    return (await this.#store.get()).read((db) => listMandates(db, this.options.clock(), caller));
  }

  store(): Promise<Store<Tables>> {
    return this.#store.get();
  }

  async close(): Promise<void> {
    await this.#group.idle();
    await (await this.#store.ifMade())?.close();
  }

  async #write<Result>(work: (books: Books, db: Db) => Promise<Result>): Promise<Result> {
    const signer = await this.#signer.get();
    const store = await this.#store.get();
    const { result, checkpoint } = await store.write(async (db) => {
      const now = this.options.clock();
      const chain = await Chain.open(db, signer, now, this.#mine);
      const accounts = new Accounts(db, now);
      const result = await work({ chain, accounts }, db);
      await accounts.save();
      return { result, checkpoint: await chain.save() };
    });
    if (checkpoint) {
      this.#mine = checkpoint;
      this.options.onCheckpoint?.(checkpoint);
    }
    return result;
  }

  async #enter(books: Books, db: Db, entries: readonly Entry[]): Promise<Decision[][]> {
    const { chain, accounts } = books;
    const outcomes = entries.filter((entry) => 'of' in entry);
    for (const { of, outcome, details } of outcomes) chain.append('outcome', { ...details, of, outcome });
    await release(books, new Map(outcomes.filter((o) => o.release).map((o) => [o.of, o.outcome])));
    await keepContinuations(
      db,
      outcomes.flatMap(({ continuation }) => continuation ?? []),
    );

    const requests = entries.filter((entry) => 'claims' in entry);
    const callers = requests.flatMap(({ caller }) => caller ?? []);
    const holdings = await this.#holdings.of(db, chain.mandatesVersion, callers);
    // Of a caller with many mandates, the others are read if their turn comes.
    await accounts.load(
      [...holdings.values()].flatMap(({ mandates }) => mandates.slice(-4).map(({ id }) => id)),
    );
    await accounts.loadOnceKeys(
      requests.flatMap((request) => request.claims.flatMap((claim) => onceKeyOf(request, claim) ?? [])),
    );

    const continuations = await knownContinuations(
      db,
      requests.flatMap(({ claims }) => claims.flatMap(({ continuation }) => continuation ?? [])),
    );

    const results: Decision[][] = [];
    for (const entry of entries) {
      results.push('of' in entry ? [] : await decide(books, entry, { holdings, continuations }));
    }
    return results;
  }
}
