import { median } from '../statistics.js';
import { figure } from '../table.js';

const PANELS = /^(list \d{2,} KB, json, (steady|never the same)|call \d+ [BM]+, json)$/;
const [PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE] = [440, 120, 240, 22];
const STYLE = 'font-family="sans-serif" font-size="13" fill="#1f2328"';

const text = (x, y, content, more = '') =>
  `<text x="${x}" y="${y}" ${more}>${content.replace(/[<&]/g, (found) => `&#${found.charCodeAt(0)};`)}</text>`;

function bars(rows) {
  const rates = rows.map(({ samples }) => median(samples['req/s']));
  return rows.flatMap(({ contender }, index) => {
    const y = LINE * (index + 1);
    const width = Math.max(1, Math.round((BAR_WIDTH * rates[index]) / Math.max(...rates)));
    const fill = contender === 'driftgate' ? '#0969da' : '#afb8c1';
    return [
      text(LABEL_WIDTH - 8, y, contender, 'text-anchor="end"'),
      `<rect x="${LABEL_WIDTH}" y="${y - 13}" width="${width}" height="16" fill="${fill}"/>`,
      text(LABEL_WIDTH + width + 6, y, figure(rates[index])),
    ];
  });
}

/** An SVG of the requests a second through each processor and peer, with a panel for each main piece of work. */
export function chartOf(allRows) {
  const rows = allRows.filter(({ work, samples }) => PANELS.test(work) && samples['processor µs']);
  const works = [...new Set(rows.map(({ work }) => work))];
  const panelHeight = LINE * (new Set(rows.map(({ contender }) => contender)).size + 2);
  const panels = works.flatMap((work, index) => [
    `<g transform="translate(${16 + (index % 2) * PANEL_WIDTH} ${64 + (index >> 1) * panelHeight})">`,
    text(0, 0, work, 'font-weight="bold"'),
    ...bars(rows.filter((row) => row.work === work)),
    '</g>',
  ]);
  const size = `width="${2 * PANEL_WIDTH}" height="${44 + Math.ceil(works.length / 2) * panelHeight}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${STYLE}>`,
    `<rect ${size} fill="#fff"/>`,
    text(16, 28, 'Requests a second (more is better)', 'font-size="16"'),
    ...panels,
    '</svg>\n',
  ].join('\n');
}
