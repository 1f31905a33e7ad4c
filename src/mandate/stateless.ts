import { readCheckInput, readSessionInput } from './input.js';
import type { CheckResult, Decision, Explanation, Report, SessionResult } from './result.js';
import { firstBreach, RULES, type Rule } from './rules.js';
import { SessionHashes } from './session-hashes.js';

/** A longer limit, repeated with each denial, would make a reply grow faster than its request. */
const MAX_REPEATED_LIMIT_CHARACTERS = 256;

/** Judges one action. Throws an InvalidInputError, and gives no verdict, if a field is wrong. */
export function check(input: unknown): CheckResult {
  const { mandate, action } = readCheckInput(input);
  const breach = firstBreach(mandate, action);
  const hashes = new SessionHashes(mandate);
  hashes.add(action, breach?.rule ?? '-');
  if (!breach) return { verdict: 'ALLOW', rule: '-', report: reportOf(1, {}, hashes) };
  const { rule, limit, value } = breach;
  const counts: Report['breach_by_rule'] = {};
  counts[rule] = 1;
  return { verdict: 'DENY', rule, detail: { limit, value }, report: reportOf(1, counts, hashes) };
}

/** Judges each action by itself: amounts are not added up. Throws as `check` does. */
export function session(input: unknown): SessionResult {
  const { mandate, actions } = readSessionInput(input);
  // The intents are a stateless mandate's only list.
  const intents = new Set(mandate.allowed_intents);
  const isListed = (_list: unknown, intent: string): boolean => intents.has(intent);
  const fired = new Map<Rule, { count: number; limitIsLong: boolean }>();
  const hashes = new SessionHashes(mandate);

  const decisions = actions.map((action): Decision => {
    const breach = firstBreach(mandate, action, isListed);
    hashes.add(action, breach?.rule ?? '-');
    if (!breach) return { verdict: 'ALLOW', rule: '-', at: action.at };
    const { rule, limit, value } = breach;
    const before = fired.get(rule);
    if (before) before.count++;
    else
      fired.set(rule, {
        count: 1,
        limitIsLong: JSON.stringify(limit).length > MAX_REPEATED_LIMIT_CHARACTERS,
      });
    return {
      verdict: 'DENY',
      rule,
      at: action.at,
      detail: before?.limitIsLong ? { value } : { limit, value },
    };
  });

  const counts = [...fired]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([rule, { count }]) => [rule, count] as const);
  return { decisions, report: reportOf(actions.length, Object.fromEntries(counts), hashes) };
}

function reportOf(submitted: number, counts: Report['breach_by_rule'], hashes: SessionHashes): Report {
  let denied = 0;
  for (const count of Object.values(counts)) denied += count;
  const { fingerprint, chain } = hashes.finish();
  return { submitted, allowed: submitted - denied, denied, breach_by_rule: counts, fingerprint, chain };
}

const WHY: Record<Rule, string> = {
  amount: 'amount_minor is above max_amount_minor. Paying exactly the cap is allowed.',
  payee: 'payee_id is not, character for character, the payee that was authorised.',
  audience: 'audience is not the service that the mandate was granted for, so it cannot be reused elsewhere.',
  currency: 'currency differs from that of the mandate, in which alone the cap has a meaning.',
  window: 'at is before valid_from or after valid_until. Both of those seconds are allowed.',
  intent: 'intent is missing from allowed_intents. An empty list allows any intent.',
};

/** The rules, in the order in which they are tried. */
export function explain(): Explanation {
  return {
    order_matters: true,
    rules: RULES.map((rule, index) => ({ n: index + 1, rule, why: WHY[rule] })),
    default: 'DENY',
    principle: 'An action may execute only once all six rules hold. The first that fails names the refusal.',
  };
}
