import { digestOf } from '../../drift/descriptor.js';
import { isDrift, type Subject } from '../../drift/review/compare.js';
import { countStatuses, groupByClasses, type Report } from './report.js';

export function reportJson({ items, listing, sourceDigest, forecast }: Report) {
  const entries = (kind: Subject) =>
    items
      .filter(({ subject }) => subject === kind)
      .map(({ name, status, changes, digest }) => ({ name, status, changes, digest }));
  return {
    tools: entries('tool'),
    prompts: listing.prompts && entries('prompt'),
    instructions: listing.instructions && entries('instructions'),
    drift: items.some(isDrift),
    summary: countStatuses(items.filter(({ subject }) => subject === 'tool')),
    classes: groupByClasses(items),
    enforce: forecast,
    sourceDigest,
    reviews: items
      .filter(({ status }) => status !== 'approved')
      .map(({ subject, name, digest, approved, impact, risk, mapped, hints, details }) => ({
        subject,
        name,
        digest,
        approvedDigest: approved === undefined ? undefined : digestOf(approved),
        impact,
        risk,
        mapped,
        hints,
        details,
      })),
  };
}
