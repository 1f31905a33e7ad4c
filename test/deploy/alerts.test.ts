import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectYaml } from '../support/examples.js';
import { projectPath, scratchFolder } from '../support/paths.js';
import { describeNeeding } from '../support/requirements.js';

const RULES = 'deploy/prometheus/alerts.yaml';
const [{ groups }] = projectYaml(RULES);
const alerts = groups.flatMap(({ rules }) => rules);

// A sample a minute, for half an hour.
const steady = (value) => `${value}x30`;
const rising = '0+60x30';
/** As a counter does that is made by its first event. */
const appearing = '_x28 1 1 1';
const denied = 'mandate_decisions_total{asset="a",verdict="DENY",rule="amount",mode="enforce"}';

const HEALTHY = {
  'up{job="driftgate"}': steady(1),
  'tools_left{asset="a"}': steady(3),
  'tools_pinned{asset="a"}': steady(3),
  'lists_total{asset="a",result="clean"}': rising,
  'lists_total{asset="a",result="drifted"}': steady(7),
  'quarantined_tools{asset="a"}': steady(0),
  'spec_loaded{asset="a"}': steady(1),
  'spec_stale{asset="a"}': steady(0),
  config_reload_ok: steady(1),
  'pdp_requests_total{asset="a",outcome="ok"}': rising,
  [denied]: steady(2),
  [denied.replace('enforce', 'shadow')]: rising,
  ledger_failures_total: steady(0),
  'evidence_dropped_total{reason="spool_full"}': steady(0),
  'processing_duration_seconds_bucket{le="0.25"}': rising,
  'processing_duration_seconds_bucket{le="1"}': rising,
  'processing_duration_seconds_bucket{le="+Inf"}': rising,
};

const counted = (alert, series) => [rising, appearing].map((values) => [alert, { [series]: values }]);
const TROUBLES = [
  ['Down', { 'up{job="driftgate"}': steady(0) }],
  ['NoToolsLeft', { 'tools_left{asset="a"}': steady(0) }],
  ['Drift', { 'lists_total{asset="a",result="drifted"}': rising }],
  ['Drift', { 'quarantined_tools{asset="a"}': steady(1) }],
  ['PinsMissing', { 'spec_loaded{asset="a"}': steady(0) }],
  ['PinsStale', { 'spec_stale{asset="a"}': steady(1) }],
  ['ConfigRefused', { config_reload_ok: steady(0) }],
  ['PdpFailing', { 'pdp_requests_total{asset="a",outcome="failed"}': '0+90x30' }],
  ['LedgerFailing', { ledger_failures_total: rising }],
  ['EvidenceLost', { 'evidence_dropped_total{reason="spool_full"}': rising }],
  ['Slow', { 'processing_duration_seconds_bucket{le="0.25"}': '0+50x30' }],
  ...counted('UnknownAsset', 'decisions_total{asset="(unknown asset)",class="spec_unavailable"}'),
  ...counted('PdpDisagrees', 'decisions_total{asset="a",class="pdp_disagreement"}'),
  ...counted('Unchecked', 'decisions_total{asset="a",class="unchecked"}'),
  ...counted('PaymentDenied', denied),
];

function scenario(firing, changes) {
  const input_series = Object.entries({ ...HEALTHY, ...changes }).map(([name, values]) => ({
    series: name.startsWith('up') ? name : `driftgate_${name}`,
    values,
  }));
  const exp_samples = firing.map((name) => ({ labels: `{alertname="Driftgate${name}"}`, value: 1 }));
  const expr = 'count by (alertname) (ALERTS{alertstate="firing"})';
  const name = JSON.stringify(changes);
  return { name, interval: '1m', input_series, promql_expr_test: [{ expr, eval_time: '30m', exp_samples }] };
}

test('each alert says what to do, and has a scenario', () => {
  for (const { annotations } of alerts) expect(Object.keys(annotations)).toEqual(['summary', 'action']);
  const covered = new Set(TROUBLES.map(([name]) => `Driftgate${name}`));
  expect(covered).toEqual(new Set(alerts.map(({ alert }) => alert)));
});

describeNeeding('promtool')('promtool test rules', () => {
  test('fires each alert alone in its scenario, and none on a healthy service', () => {
    const file = join(scratchFolder(), 'tests.json');
    const tests = [scenario([], {}), ...TROUBLES.map(([name, changes]) => scenario([name], changes))];
    writeFileSync(file, JSON.stringify({ rule_files: [projectPath(RULES)], tests }));
    const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });
    expect([stderr.trim(), status]).toEqual(['', 0]);
    expect(stdout).toContain('SUCCESS');
  });
});
