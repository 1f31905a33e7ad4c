import { readdirSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { Command } from 'commander';
import { chartOf } from './filter/chart.js';
import { soak } from './soak.js';
import { tableOf } from './table.js';
import { targetTable } from './targets.js';

const SUITES = readdirSync(new URL('suites/', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));

function addPeer(pair, peers) {
  const [, name, url] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
  if (!URL.canParse(url)) program.error(`--peer takes NAME=URL, not "${pair}"`);
  return { ...peers, [name]: url };
}

const program = new Command('npm run bench --')
  .argument('[suites...]', `some of: ${SUITES.join(', ')}`)
  .option('--quick', 'less work and shorter rounds')
  .option('--json', 'print every round as JSON')
  .option('--peer <NAME=URL>', 'another MCP proxy, in front of http://127.0.0.1:18080/mcp', addPeer, {})
  .option('--only <pattern>', "only the filter suite's work whose name matches", (text) => new RegExp(text))
  .option('--chart <file>', "draw the filter suite's results as SVG")
  .option('--soak <minutes>', 'instead of the suites, hold a mixed load and watch memory', Number);
program.parse();

const { quick = false, json, peer: peers, only, chart, soak: minutes } = program.opts();
if (minutes !== undefined && !(minutes >= 1)) program.error('--soak takes a number of minutes, at least 1');
const unknown = program.args.find((name) => !SUITES.includes(name));
if (unknown) program.error(`there is no suite "${unknown}"; there are ${SUITES.join(', ')}`);

const machine = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
if (!json) console.log(machine);

const suites = {};
for (const name of minutes ? ['soak'] : program.args.length > 0 ? program.args : SUITES) {
  console.error(`${name}…`);
  const rows = minutes
    ? await soak(minutes)
    : await (await import(`./suites/${name}.js`)).run({ quick, peers, only });
  suites[name] = rows;
  if (chart && name === 'filter') writeFileSync(chart, chartOf(rows));
  if (json) continue;
  console.log(`\n## ${name}\n\n${tableOf(rows)}`);
  const targets = targetTable(rows);
  if (targets) console.log(`\n${targets}`);
}
if (json) console.log(JSON.stringify({ machine, suites }));
