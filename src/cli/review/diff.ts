import { isDrift } from '../../drift/review/compare.js';
import { EXIT_FINDING } from '../exit-code.js';
import type { SourceOptions } from './options.js';
import { printJson } from './output.js';
import { reportJson } from './report-json.js';
import { reportMarkdown, reportText } from './report-text.js';
import { buildReport } from './report.js';
import { readSource } from './source.js';
import { terminalStyle } from './style.js';
import { openWorkspace, readPins } from './workspace.js';

export interface DiffOptions extends SourceOptions {
  readonly markdown?: boolean;
}

export async function diff(source: readonly string[], options: DiffOptions): Promise<void> {
  const workspace = await openWorkspace(options);
  const pins = await readPins(workspace);
  const report = await buildReport(pins, await readSource(source, options, workspace), workspace);
  if (options.json) printJson(reportJson(report));
  else
    console.log(
      options.markdown ? reportMarkdown(report) : reportText(report, terminalStyle(process.stdout)),
    );
  if (report.items.some(isDrift)) process.exitCode = EXIT_FINDING;
}
