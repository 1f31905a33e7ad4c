import { sha256 } from '../base/sha256.js';
import type { Mandate } from './input.js';
import type { Action, Rule } from './rules.js';

const CHAIN_LABEL = 'driftgate-chain-v1';
const FINGERPRINT_DIGITS = 16;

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
export function decisionRow(mandate: Mandate, action: Action, rule: Rule | '-'): string {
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

export function fingerprintOf(rows: readonly string[]): string {
  return sha256(rows.join('')).slice(0, FINGERPRINT_DIGITS);
}

/** The first link hashes the mandate; each later one, the link before it and a row. */
export function chainOf(mandate: Mandate, rows: readonly string[]): string {
  let link = sha256(CHAIN_LABEL + mandateRow(mandate));
  for (const row of rows) link = sha256(link + row);
  return link;
}
