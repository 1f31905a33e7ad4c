import type { Breach, Rule } from './rules.js';

/** Why an action was denied. */
export interface Detail {
  /** What the mandate allows. A session gives a long one only with the first denial by its rule. */
  limit?: Breach<number>['limit'];
  /** What the action asked for. */
  value: string | number;
}

export type Verdict =
  { verdict: 'ALLOW'; rule: '-'; detail?: undefined } | { verdict: 'DENY'; rule: Rule; detail: Detail };

export type Decision = Verdict & { at: number };

export interface Report {
  submitted: number;
  allowed: number;
  denied: number;
  /** Only the rules that fired, in alphabetical order. */
  breach_by_rule: Partial<Record<Rule, number>>;
  /** 16 hex digits over the decisions and the mandate's cap. */
  fingerprint: string;
  /** 64 hex digits: a hash chain over the whole mandate and every decision. */
  chain: string;
}

export type CheckResult = Verdict & { report: Report };

export interface SessionResult {
  decisions: Decision[];
  report: Report;
}

export interface Explanation {
  order_matters: true;
  rules: { n: number; rule: Rule; why: string }[];
  default: 'DENY';
  principle: string;
}
