import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isJsonObject } from '../base/json.js';
import { InvalidInputError, mustBe, validate } from './fields.js';
import type { Decision, Report } from './result.js';
import { session } from './stateless.js';

export const SAVED_SESSION_VERSION = 1;

/** Hashes that were kept apart from the session. Whoever can edit a session can also recompute its own. */
export interface KnownHashes {
  readonly fingerprint?: string | undefined;
  readonly chain?: string | undefined;
}

export interface Mismatch {
  /** Such as `report.chain` or `decisions[4]`; `chain` and `fingerprint` for the known hashes. */
  field: string;
  claimed: unknown;
  computed: unknown;
}

export interface ReplayResult {
  intact: boolean;
  /** False if all that vouches for the session is a fingerprint, which covers only the cap of the mandate. */
  covers_mandate: boolean;
  /** Of the decisions, only the first that differs. */
  mismatches: Mismatch[];
  /** As computed now. */
  report: Report;
}

const hex = (digits: number) => {
  const wanted = mustBe(`${digits} lower-case hex digits`);
  return z.string(wanted).regex(new RegExp(`^[0-9a-f]{${digits}}$`), wanted);
};

const knownSchema = z.object({ fingerprint: hex(16).optional(), chain: hex(64).optional() });
const savedSchema = z.object(
  {
    version: z
      .literal(
        SAVED_SESSION_VERSION,
        mustBe(`${SAVED_SESSION_VERSION}, the newest that this driftgate reads`),
      )
      .optional(),
    decisions: z.array(z.unknown(), mustBe('a list')).optional(),
    report: z.looseObject({ fingerprint: hex(16) }, mustBe('an object')).optional(),
  },
  mustBe('an object'),
);

export function readKnownHashes(known: KnownHashes): KnownHashes {
  return validate(knownSchema, known);
}

/**
 * Judges a saved session again, and compares. `saved` holds the arguments of `session`, and its result or
 * `known` hashes or both.
 */
export function replay(saved: unknown, known: KnownHashes = {}): ReplayResult {
  const claims = validate(savedSchema, saved, 'session');
  const { fingerprint, chain } = readKnownHashes(known);
  // Else deleting the chain would hide an edit of the mandate, which the fingerprint barely covers.
  if (claims.report?.chain === undefined && fingerprint === undefined && chain === undefined) {
    throw new InvalidInputError('report.chain', 'is missing, and no chain or fingerprint was given');
  }
  const { decisions, report } = session(saved);

  const mismatches: Mismatch[] = [];
  const compare = (field: string, claimed: unknown, computed: unknown): void => {
    if (claimed !== undefined && !isDeepStrictEqual(claimed, computed))
      mismatches.push({ field, claimed, computed });
  };
  if (claims.decisions) {
    compare('decisions.length', claims.decisions.length, decisions.length);
    const at = claims.decisions.findIndex((claimed, index) => !agrees(claimed, decisions[index]));
    if (at >= 0 && at < decisions.length) compare(`decisions[${at}]`, claims.decisions[at], decisions[at]);
  }
  for (const [key, computed] of Object.entries(report))
    compare(`report.${key}`, claims.report?.[key], computed);
  compare('fingerprint', fingerprint, report.fingerprint);
  compare('chain', chain, report.chain);
  const covers_mandate = chain !== undefined || fingerprint === undefined;
  return { intact: mismatches.length === 0, covers_mandate, mismatches, report };
}

/** The detail may be left out, but not changed. Protobuf's JSON writes the time as a string. */
function agrees(claimed: unknown, computed: Decision | undefined): boolean {
  if (!isJsonObject(claimed) || !computed) return false;
  return (
    claimed.verdict === computed.verdict &&
    claimed.rule === computed.rule &&
    (claimed.at === computed.at || claimed.at === String(computed.at)) &&
    (claimed.detail === undefined || isDeepStrictEqual(claimed.detail, computed.detail))
  );
}
