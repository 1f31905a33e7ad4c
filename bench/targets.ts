import { median } from './statistics.js';
import { figure, markdownTable } from './table.js';

const LARGE_STEADY = /^list \d{2,} KB, \w+, steady/;

const doNothing = (contender) => /^do-nothing(, tuned)?$/.test(contender);
const plain = (contender) => /^plain(, tuned)?$/.test(contender);
const itself = (contender) => contender === 'driftgate';
const peers = (contender) =>
  !contender.endsWith(' alone') && ![doNothing, plain, itself].some((is) => is(contender));

/**
 * With `against`, each is a ratio of driftgate's median to that of other contenders on the same work, or on
 * `baseline`. Without, it is driftgate's highest figure.
 */
const TARGETS = [
  { work: LARGE_STEADY, measure: 'req/s', against: peers, least: 2 },
  { work: LARGE_STEADY, measure: 'processor µs', against: plain, most: 1 / 3 },
  { work: LARGE_STEADY, measure: 'req/s', against: doNothing, least: 0.85 },
  { work: /drifted/, measure: 'processor µs', against: itself, baseline: 'steady', most: 1.3 },
  { work: /never the same|every tool new/, measure: 'processor µs', against: plain, most: 1 },
  { work: /^call 200 B/, measure: 'req/s', against: doNothing, least: 0.85 },
  { work: /^call 200 B/, measure: 'req/s', against: peers },
  { work: /^call 1 MB/, measure: 'processor µs', against: doNothing, most: 1.5 },
  { work: /beside 10 MB replies/, measure: 'worst ms', most: 50 },
  { work: /mixed load/, measure: 'peak MB', most: 200 },
  { work: /mixed load/, measure: 'MB, last third ÷ middle third', most: 1.05 },
  { work: /^(json|events), /, measure: 'ratio of processor ms', most: 12 },
];

function readings({ measure, against, baseline }, ours, rows) {
  if (!against) return [{ name: measure, value: Math.max(...ours.samples[measure]) }];
  const work = baseline ? ours.work.replace(/[^ ]+$/, baseline) : ours.work;
  return rows
    .filter((row) => row.work === work && against(row.contender))
    .map((other) => ({
      name: `${measure} against ${baseline ?? other.contender}`,
      value: median(ours.samples[measure]) / median(other.samples[measure]),
    }));
}

function verdict({ least, most }, value) {
  if (least) return [`≥ ${figure(least)}`, value >= least ? 'met' : 'missed'];
  return most ? [`≤ ${figure(most)}`, value <= most ? 'met' : 'missed'] : ['', ''];
}

/** Undefined if no target is about these rows. */
export function targetTable(rows) {
  const lines = TARGETS.flatMap((target) =>
    rows
      .filter((row) => itself(row.contender) && target.work.test(row.work))
      .flatMap((ours) =>
        readings(target, ours, rows).map(({ name, value }) => [
          ours.work,
          name,
          figure(value),
          ...verdict(target, value),
        ]),
      ),
  );
  return lines.length > 0 ? markdownTable(['Work', 'Figure', 'Measured', 'Target', ''], lines) : undefined;
}
