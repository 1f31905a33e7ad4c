import { median } from '../statistics.js';
import { figure, markdownTable } from '../table.js';

const LARGE_STEADY = /^list \d{2,} KB, \w+, steady/;
const OWN = ['server alone', 'Envoy alone', 'do-nothing', 'plain', 'driftgate'];

/** Each is a ratio of driftgate's figure to another contender's on the same work, or to its own on `baseline`. */
const TARGETS = [
  { work: LARGE_STEADY, measure: 'req/s', against: 'peer', least: 2 },
  { work: LARGE_STEADY, measure: 'processor µs', against: 'plain', most: 1 / 3 },
  { work: LARGE_STEADY, measure: 'req/s', against: 'do-nothing', least: 0.85 },
  { work: /drifted/, measure: 'processor µs', against: 'driftgate', baseline: 'steady', most: 1.3 },
  { work: /never the same|every tool new/, measure: 'processor µs', against: 'plain', most: 1 },
  { work: /^call 200 B/, measure: 'req/s', against: 'do-nothing', least: 0.85 },
  { work: /^call 200 B/, measure: 'req/s', against: 'peer' },
  { work: /^call 1 MB/, measure: 'processor µs', against: 'do-nothing', most: 1.5 },
];

export function targetTable(rows) {
  const lines = TARGETS.flatMap(({ work, measure, against, baseline, least, most }) =>
    rows
      .filter((row) => row.contender === 'driftgate' && work.test(row.work))
      .flatMap((ours) => {
        const otherWork = baseline ? ours.work.replace(/[^ ]+$/, baseline) : ours.work;
        const isOther = ({ contender }) =>
          against === 'peer' ? !OWN.includes(contender) : contender === against;
        return rows
          .filter((row) => row.work === otherWork && isOther(row))
          .map((other) => {
            const ratio = median(ours.samples[measure]) / median(other.samples[measure]);
            const target = least ? `≥ ${least}` : most ? `≤ ${figure(most)}` : '';
            const outcome =
              target && (ratio >= (least ?? 0) && ratio <= (most ?? Infinity) ? 'met' : 'missed');
            return [
              ours.work,
              `${measure} against ${baseline ?? other.contender}`,
              figure(ratio),
              target,
              outcome,
            ];
          });
      }),
  );
  return markdownTable(['Work', 'Ratio', 'Measured', 'Target', ''], lines);
}
