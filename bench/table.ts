import { median } from './statistics.js';

export function figure(value) {
  return value.toLocaleString(
    'en',
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

/** The median, and half the range of the rounds as a share of it. */
function cell(values) {
  if (!values?.length) return '';
  const middle = median(values);
  const spread = Math.round((50 * (Math.max(...values) - Math.min(...values))) / middle);
  return spread > 0 ? `${figure(middle)} ±${spread}%` : figure(middle);
}

export function markdownTable(header, lines) {
  const widths = header.map((title, column) =>
    Math.max(title.length, ...lines.map((line) => line[column].length)),
  );
  const rule = widths.map((width) => '-'.repeat(width));
  const format = (line) => `| ${line.map((text, column) => text.padEnd(widths[column])).join(' | ')} |`;
  return [header, rule, ...lines].map(format).join('\n');
}

export function tableOf(rows) {
  const columns = [
    ...new Set(rows.toSorted((a, b) => size(b) - size(a)).flatMap(({ samples }) => Object.keys(samples))),
  ];
  const lines = rows.map(({ work, contender, samples }, index) => [
    work === rows[index - 1]?.work ? '' : work,
    contender,
    ...columns.map((column) => cell(samples[column])),
  ]);
  return markdownTable(['Work', 'Contender', ...columns], lines);
}

const size = (row) => Object.keys(row.samples).length;
