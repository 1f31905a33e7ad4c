import { createHash, type Hash } from 'node:crypto';
import { sha256 } from '../base/sha256.js';
import type { Mandate } from './input.js';
import type { Action, Rule } from './rules.js';

const CHAIN_LABEL = 'driftgate-chain-v1';
const FINGERPRINT_DIGITS = 16;
/** Rows are hashed in runs of this length. Kept to the end, they would cost more to collect than to hash. */
const RUN_CHARACTERS = 32_768;

const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
const PAST_PRINTABLE_ASCII = /[\u007f-\uffff]/g;

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** A JSON string in printable ASCII. Lone surrogates stay distinct, which they would not in UTF-8. */
function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text)
    ? JSON.stringify(text).replace(PAST_PRINTABLE_ASCII, escapeUnit)
    : `"${text}"`;
}

/** A decision as it is hashed: compact JSON with sorted keys. */
function decisionRow(mandate: Mandate, action: Action, rule: Rule | '-'): string {
  return (
    `{"amount_minor":${action.amount_minor},"at":${action.at},"audience":${quoted(action.audience)},` +
    `"currency":"${action.currency}","intent":${quoted(action.intent)},` +
    `"max_amount_minor":${mandate.max_amount_minor},"payee_id":${quoted(action.payee_id)},` +
    `"rule":"${rule}","verdict":"${rule === '-' ? 'ALLOW' : 'DENY'}"}`
  );
}

function mandateRow(mandate: Mandate): string {
  return (
    `{"allowed_intents":[${mandate.allowed_intents.map(quoted).join(',')}],` +
    `"audience":${quoted(mandate.audience)},"currency":"${mandate.currency}",` +
    `"max_amount_minor":${mandate.max_amount_minor},"payee_id":${quoted(mandate.payee_id)},` +
    `"valid_from":${mandate.valid_from},"valid_until":${mandate.valid_until}}`
  );
}

/** The chain's first link hashes the mandate; each later one, the link before it and a row. */
export class SessionHashes {
  readonly #mandate: Mandate;
  #link: string;
  #run = '';
  /** Made only for a session of several runs: it costs more than a whole check. */
  #earlierRuns: Hash | undefined;

  constructor(mandate: Mandate) {
    this.#mandate = mandate;
    this.#link = sha256(CHAIN_LABEL + mandateRow(mandate));
  }

  add(action: Action, rule: Rule | '-'): void {
    const linkAndRow = this.#link + decisionRow(this.#mandate, action, rule);
    this.#link = sha256(linkAndRow);
    // Hashing has joined the row's many pieces, and a slice reuses that work.
    this.#run += linkAndRow.slice(this.#link.length);
    if (this.#run.length < RUN_CHARACTERS) return;
    (this.#earlierRuns ??= createHash('sha256')).update(this.#run);
    this.#run = '';
  }

  finish(): { fingerprint: string; chain: string } {
    const ofAllRows = this.#earlierRuns?.update(this.#run).digest('hex') ?? sha256(this.#run);
    return { fingerprint: ofAllRows.slice(0, FINGERPRINT_DIGITS), chain: this.#link };
  }
}
