import type { z } from 'zod';
import { DriftgateError } from '../base/error.js';
import { nearest } from './nearest.js';

export type Path = readonly PropertyKey[];

/** A file's name, or a function that adds the line and column of a place in it. */
export type Source = string | ((path: Path) => string);

/** Such as `assets.billing.routes[0]`. */
export function placeOf(path: Path): string {
  return path
    .map((key, index) => {
      if (typeof key === 'number') return `[${key}]`;
      const name = String(key);
      return /^[\w$-]+$/.test(name) ? `${index > 0 ? '.' : ''}${name}` : `[${JSON.stringify(name)}]`;
    })
    .join('');
}

export function invalid(source: Source, path: Path, cause: string): DriftgateError {
  const file = typeof source === 'string' ? source : source(path);
  return new DriftgateError('input', [file, placeOf(path), cause].filter(Boolean).join(': '));
}

/** The parsed value, or one error with the source, the place and the cause. Values are never quoted: one may be a secret. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  source: Source,
  /** Where the value lies in its source. */
  at: Path = [],
): z.output<Schema> {
  const result = schema.safeParse(value, { error: wording });
  if (result.success) return result.data;
  const { path, message } = mostTelling(result.error.issues, at);
  throw invalid(source, path, message);
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
    const meant = nearest(issue.keys[0] ?? '', known);
    if (meant) return `unknown key; did you mean "${meant}"?`;
    return known.length > 0 ? `unknown key; the keys here are ${known.join(', ')}` : 'unknown key';
  }
  if (issue.input === undefined && issue.code !== 'custom') return 'is required';
  if (issue.input === null && issue.code === 'invalid_type')
    return `has no value; expected ${issue.expected}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  return undefined;
}

interface Problem {
  readonly path: Path;
  readonly message: string;
}

/** A misspelt key comes first, since it also explains the key that is missing. */
function mostTelling(issues: readonly z.core.$ZodIssue[], at: Path): Problem {
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return { path: at, message: 'is not valid' };
  const path = [...at, ...issue.path];
  const message = issue.message.replace(/^Invalid input: /, '');
  switch (issue.code) {
    case 'unrecognized_keys':
      return { path: [...path, ...issue.keys.slice(0, 1)], message };
    case 'invalid_key':
      return mostTelling(issue.issues, path);
    case 'invalid_union': {
      if (message !== 'Invalid input') return { path, message };
      // The branch that got furthest is the one that was meant.
      const branches = issue.errors.map((branch) => mostTelling(branch, path));
      const [deepest] = branches.toSorted((a, b) => b.path.length - a.path.length);
      if (deepest && deepest.path.length > path.length) return deepest;
      return { path, message: [...new Set(branches.map((b) => b.message))].join(', or ') || 'is not valid' };
    }
    default:
      return { path, message };
  }
}
