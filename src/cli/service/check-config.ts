import { checkExposure } from '../../api/gate/exposure.js';
import { DriftgateError, messageOf } from '../../base/error.js';
import { printableLine } from '../../base/printable.js';
import { DEFAULT_CONFIG_FILE, type AssetSettings, type Config } from '../../config/config.js';
import { configFileOf, loadConfig } from '../../config/load.js';
import { readSecret } from '../../config/secret.js';
import { PinSet } from '../../drift/pin-set.js';
import { readBytes } from '../../files/read.js';
import { mappingProblems, shutOut } from '../../filter/payments/coverage.js';
import { readLockFile } from '../../pins/lock-file.js';
import { originOf } from '../../pins/state-paths.js';
import { EXIT_COULD_NOT_RUN } from '../exit-code.js';
import { table } from '../table.js';
import { apiKeysOf, gateTokenOf } from './secrets.js';

interface Report {
  /** What is wrong wherever the config is run. */
  readonly errors: Set<string>;
  readonly warnings: string[];
  readonly assets: {
    id: string;
    mode: string;
    source: string;
    origin: string | null;
    tools: number | null;
  }[];
}

export async function checkConfig(file: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const report: Report = { errors: new Set(), warnings: [], assets: [] };
  await collecting(report, async () => {
    const config = await loadConfig({ file });
    if (configFileOf({ file }) === undefined && config.assets.size === 0) {
      throw new DriftgateError('input', `there is no ${DEFAULT_CONFIG_FILE} here, and no lock file`);
    }
    checkExposure(config.gate, config.listen);
    for (const settings of config.assets.values())
      await collecting(report, () => checkAsset(settings, report));
    report.warnings.push(...(await missingSecrets(config)));
  });

  const { assets, warnings } = report;
  const errors = [...report.errors];
  if (errors.length > 0) process.exitCode = EXIT_COULD_NOT_RUN;
  for (const error of errors) console.error(`driftgate: ${printableLine(error)}`);
  if (json) console.log(JSON.stringify({ ok: errors.length === 0, assets, errors, warnings }, null, 2));
  else if (errors.length === 0) console.log(describe(report));
}

async function collecting({ errors }: Report, check: () => Promise<void>): Promise<void> {
  try {
    await check();
  } catch (caught) {
    if (!(caught instanceof DriftgateError)) throw caught;
    errors.add(caught.message);
  }
}

async function checkAsset(settings: AssetSettings, { assets, errors, warnings }: Report): Promise<void> {
  const { id, mode, decision, lock, mandates } = settings;
  const pins = lock === undefined ? undefined : new PinSet(await readLockFile(lock));
  const origin = originOf(settings) ?? null;
  assets.push({ id, mode, source: decision.source, origin, tools: pins?.tools.size ?? null });
  if (origin === null) warnings.push(`${id}: it has neither lock nor a2d, so it has no pins`);
  if (!mandates) return;
  for (const problem of mappingProblems(mandates, pins?.tools)) errors.add(`${id}: ${problem}`);
  const denied = shutOut(mandates, pins?.tools);
  if (denied.length > 0) warnings.push(`${id}: mandates deny every use of ${denied.join(', ')}`);
}

/** Only warnings, as this check often runs where the service's secrets are not. */
async function missingSecrets(config: Config): Promise<string[]> {
  const secrets = [...apiKeysOf(config), config.adminToken, gateTokenOf(config) ?? []].flat();
  const pems = Object.values(config.tls.extproc ?? {}).filter(Boolean);
  const reads = [
    ...secrets.map((secret) => readSecret(secret, process.env)),
    ...pems.map((path) => readBytes(path)),
  ];
  return (await Promise.allSettled(reads)).flatMap((read) =>
    read.status === 'rejected' ? `serve would not start here: ${messageOf(read.reason)}` : [],
  );
}

function describe({ assets, warnings }: Report): string {
  const rows = assets.map(({ id, mode, source, tools, origin }) => [
    id,
    mode,
    source,
    String(tools ?? '-'),
    origin ?? '-',
  ]);
  return [
    rows.length > 0
      ? table([['ASSET', 'MODE', 'SOURCE', 'TOOLS', 'PINS FROM'], ...rows])
      : 'No pins are configured: only the mandate gate would run.',
    ...warnings.map((warning) => `warning: ${printableLine(warning)}`),
    'The config is valid.',
  ].join('\n');
}
