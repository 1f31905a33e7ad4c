import { readFileSync, writeFileSync } from 'node:fs';
import { projectPath } from './paths.js';

const cellsOf = (line) =>
  line
    .split('|')
    .slice(1, -1)
    .map((cell) => cell.trim());

/**
 * Holds one column of a table in a page to `cells`, a Map by each row's first cell. The table is the one whose
 * first heading is `title`. With UPDATE_DOCS=1 the column is written instead.
 */
export function expectDocumented(page, title, heading, cells) {
  const path = projectPath(page);
  const lines = readFileSync(path, 'utf8').split('\n');
  const start = lines.findIndex((line) => cellsOf(line)[0] === title);
  const end = lines.findIndex((line, index) => index > start && !line.startsWith('|'));
  const [headings, , ...rows] = lines.slice(start, end).map(cellsOf);
  const column = headings.indexOf(heading);
  if (!process.env.UPDATE_DOCS) {
    return expect(Object.fromEntries(cells)).toEqual(
      Object.fromEntries(rows.map((row) => [row[0], row[column]])),
    );
  }
  const updated = [...cells].map(([name, cell]) => {
    const row = rows.find(([first]) => first === name) ?? headings.map(() => '').with(0, name);
    return `| ${row.with(column, cell).join(' | ')} |`;
  });
  writeFileSync(path, lines.toSpliced(start + 2, rows.length, ...updated).join('\n'));
}
