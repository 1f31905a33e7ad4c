import { DriftgateError } from '../../base/error.js';
import { isDrift } from '../../drift/review/compare.js';
import { EXIT_FINDING } from '../exit-code.js';
import type { SourceOptions } from './options.js';
import { printJson } from './output.js';
import { reportJson } from './report-json.js';
import { reportMarkdown, reportText } from './report-text.js';
import { buildReport } from './report.js';
import { readSource } from './source.js';
import { terminalStyle } from './style.js';
import { viewOf, type ViewOptions } from './view.js';
import { openWorkspace, readPins } from './workspace.js';

export interface DiffOptions extends SourceOptions, ViewOptions {
  readonly markdown?: boolean;
}

export async function diff(source: readonly string[], options: DiffOptions): Promise<void> {
  if (options.json && (options.only ?? options.tool ?? options.prompt ?? options.instructions)) {
    throw new DriftgateError('input', '--json prints every item, so it takes no selection');
  }
  const workspace = await openWorkspace(options);
  const pins = await readPins(workspace);
  const report = await buildReport(pins, await readSource(source, options, workspace), workspace);
  if (options.json) printJson(reportJson(report));
  else if (options.markdown) console.log(reportMarkdown(report, viewOf(report, options)));
  else console.log(reportText(report, terminalStyle(process.stdout), viewOf(report, options)));
  if (report.items.some(isDrift)) process.exitCode = EXIT_FINDING;
}
