import type { Mode } from '../../config/policy.js';
import type { Approvals, PinSet } from '../../drift/pin-set.js';
import { compare } from '../../drift/review/compare.js';
import { fail, ok, warn, type Check } from './check.js';
import type { Report } from './probe.js';

const MAX_NAMED = 5;

export interface Expected {
  readonly mode: Mode;
  readonly asset?: string | undefined;
  readonly pins?: PinSet | undefined;
}

const EFFECT = {
  enforce: 'drifted tools are kept from agents',
  warn: 'drifted tools reach agents, with a header',
  observe: 'drifted tools reach agents, and are only reported',
};

/** What follows from the filter's own account. */
export function reportChecks(report: Report, expected: Expected): Check[] {
  const { asset, mode } = report;
  return [
    ok('filter', `driftgate ${report.version} answered on this route`),
    (expected.asset ?? asset) === asset
      ? ok('asset', asset)
      : fail('asset', `the route has the asset ${asset}`, 'Generate the route again with the right --asset.'),
    mode === expected.mode
      ? ok('mode', `${mode}: ${EFFECT[mode]}`)
      : fail(
          'mode',
          `${mode}: ${EFFECT[mode]}`,
          `Set "mode: ${expected.mode}", or expect this with --mode ${mode}.`,
        ),
    pinsCheck(report, expected),
    ...policyWarnings(report),
    ...mandateChecks(report),
  ];
}

function pinsCheck({ pins, source, failOpenWithoutPins }: Report, expected: Expected): Check {
  if (pins === null) {
    const fix =
      "Check that the route names an asset of driftgate's config (on Envoy Gateway, through its " +
      '"routes"), and what "driftgate status" says of its lock file or registry.';
    if (source === 'remote-pdp') return warn('pins', 'none is loaded, so all rests on the PDP', fix);
    return fail(
      'pins',
      `none is loaded, so ${failOpenWithoutPins ? 'nothing is checked' : 'nothing can pass'}`,
      fix,
    );
  }
  const inForce = `${pins.tools} tools, digest ${pins.digest.slice(0, 12)}, source ${source}`;
  return (expected.pins?.digest ?? pins.digest) === pins.digest
    ? ok('pins', inForce)
    : fail(
        'pins',
        `${inForce}: not those of the lock file`,
        'Deploy this lock file, or fetch the one in force.',
      );
}

function policyWarnings(report: Report): Check[] {
  const { mode, quarantined, wiring } = report;
  return [
    quarantined > 0 &&
      warn(
        'drift',
        `${quarantined} in quarantine`,
        'See which with "driftgate status", and why with "driftgate diff".',
      ),
    !report.gateCalls &&
      warn('calls', 'a stripped tool can still be called by name', 'Set enforce.gateCalls to true.'),
    report.allowAddedTools &&
      warn('added', 'tools that nobody approved reach agents', 'Set enforce.allowAddedTools to false.'),
    report.failOpenWithoutPins &&
      warn(
        'fail-open',
        'a start without pins lets everything pass',
        'Set failOpen.onSpecUnavailable to false.',
      ),
    wiring.replyBodies === 'whole' &&
      warn('wiring', 'Envoy holds each event stream until it ends', 'Set response_body_mode to STREAMED.'),
    mode === 'warn' &&
      wiring.replyBodies === 'chunks' &&
      !wiring.canHoldHeaders &&
      warn(
        'wiring',
        'on an event stream the warning header carries the last known verdict',
        'Set send_body_without_waiting_for_header_response, where the platform has it.',
      ),
  ].filter((check) => check !== false);
}

function mandateChecks({ mandates, hasCaller }: Report): Check[] {
  if (mandates === 'off') return [];
  return [
    mandates === 'enforce'
      ? ok('mandates', 'payments are checked')
      : warn('mandates', 'shadow: no payment is refused', 'Set mandates.mode to enforce.'),
    hasCaller
      ? ok('caller', 'this request had a verified caller')
      : warn(
          'caller',
          'this request had no verified caller, and so could hold no mandate',
          "Give an agent's token with --header-env. If you did, put jwt_authn before the filter.",
        ),
  ];
}

/** What follows from the lists themselves, whatever the filter said. */
export function listingCheck(listing: Approvals, report: Report, { pins }: Expected): Check {
  const listed = new Set(listing.tools.map(({ name }) => name)).size;
  const isEnforcing = report.mode === 'enforce';
  const unapproved = (pins ? compare(pins.approvals, listing) : []).filter(
    ({ status }) => status === 'drifted' || (status === 'unpinned' && !report.allowAddedTools),
  );
  const bypassed =
    'The lists are not filtered with these pins. Check that Envoy sends response headers and bodies to the ' +
    "filter, and that the nonce is in driftgate's log.";

  if (unapproved.length > 0) {
    const names = unapproved.slice(0, MAX_NAMED).map(({ name }) => name.slice(0, 100));
    const message = `${unapproved.length} not in the lock file reached this client: ${names.join(', ')}`;
    return isEnforcing
      ? fail('list', message, bypassed)
      : warn('list', message, 'Review them with "driftgate diff" before you enforce.');
  }
  const pinned = report.pins?.tools;
  if (pinned === undefined) return ok('list', `${listed} tools`);
  const counts = `${listed} tools, of ${pinned} pinned`;
  if (listed > pinned && isEnforcing && !report.allowAddedTools && report.source !== 'remote-pdp') {
    return fail('list', counts, bypassed);
  }
  return listed < pinned
    ? warn('list', counts, 'Run "driftgate diff" on the server itself, and approve what is honest.')
    : ok('list', pins ? `${counts}, each as in the lock file` : counts);
}
