import { DriftgateError } from '../../base/error.js';
import type { Json, JsonObject } from '../../base/json.js';
import { within } from '../../files/file-error.js';
import { readJsonFile } from '../../files/json-file.js';
import { readText, sourceName } from '../../files/read.js';
import { MAX_CHAIN_BYTES } from '../../mandate/ap2/token.js';
import { trustedKeys } from '../../mandate/ap2/trust.js';
import { verifyChain, type InvalidChain, type ValidChain } from '../../mandate/ap2/verify.js';
import { EXIT_FINDING } from '../exit-code.js';
import type { AddChainOptions, ChainOptions } from './chain-options.js';
import { print } from './print.js';

const MAX_TRUST_BYTES = 2 ** 20;

const FLAGS = {
  audience: '--audience',
  nonce: '--nonce',
  checkout: '--checkout',
  decoys: '--accept-decoys',
} as const;

async function readInputs(file: string, trustFile: string) {
  const jwks = await readJsonFile(trustFile, MAX_TRUST_BYTES);
  const trust = within(sourceName(trustFile), () => trustedKeys(jwks));
  // No SD-JWT holds white space, so a chain that an editor or a mail program wrapped has one reading.
  const chain = (await readText(file, MAX_CHAIN_BYTES)).replace(/\s+/g, '');
  if (chain === '') throw new DriftgateError('input', `${sourceName(file)}: is empty`);
  return { chain, trust };
}

const nowSec = () => Math.floor(Date.now() / 1000);

function shown(field: string, value: Json): string {
  const text = JSON.stringify(value);
  return field.startsWith('valid_') ? `${text} (${new Date(Number(value) * 1000).toISOString()})` : text;
}

function linesOf(result: ValidChain | InvalidChain): string[] {
  if (!result.valid) return [`INVALID ${result.rule}: ${result.reason}`];
  const { hops, issuer, mandate, unchecked, unenforceable } = result;
  return [
    `VALID: ${hops.length} ${hops.length === 1 ? 'hop' : 'hops'} from the key ${issuer.kid ?? issuer.thumbprint}`,
    ...Object.entries(mandate ?? {}).map(([field, value]) => `  ${field.padEnd(17)} ${shown(field, value)}`),
    ...(unchecked.length > 0 ? [`unchecked: ${unchecked.join(', ')}`] : []),
    ...unenforceable.map((reason) => `can't be added: ${reason}`),
  ];
}

function report(result: ValidChain | InvalidChain, options: ChainOptions): void {
  print(result, options, () => linesOf(result));
  if (!result.valid) process.exitCode = EXIT_FINDING;
}

export async function runVerify(file: string, options: ChainOptions & { at?: number }) {
  const { chain, trust } = await readInputs(file, options.trust);
  const result = await verifyChain(chain, { ...options, trust, now: options.at ?? nowSec() });
  report(result, options);
}

/** The chain's mandate, as an operator would have typed it. A chain that is not valid is reported, and grants none. */
export async function mandateFromChainFile(
  file: string,
  options: AddChainOptions & ChainOptions,
): Promise<JsonObject | undefined> {
  const refuse = (cause: string) => new DriftgateError('input', `${sourceName(file)}: ${cause}`);
  const { caller, audience, nonce, checkout, intent } = options;
  if (caller === undefined) throw refuse('a chain names no caller, so --caller is needed');

  const { chain, trust } = await readInputs(file, options.trust);
  // A user's open mandate names no audience until an agent presents it. Then --audience gives it one.
  const check = { trust, now: nowSec(), nonce, checkout };
  const unaddressed = await verifyChain(chain, check);
  const isAddressed = unaddressed.valid && unaddressed.unchecked.includes('audience');
  const result = isAddressed ? await verifyChain(chain, { ...check, audience }) : unaddressed;
  if (!result.valid) {
    report(result, options);
    return undefined;
  }

  if (!result.mandate) throw refuse(`valid, but it can't be enforced: ${result.unenforceable.join('; ')}`);
  const missing = result.unchecked.filter((name) => name !== 'decoys' || !options.acceptDecoys);
  if (missing.length > 0) {
    const flags = missing.map((name) => FLAGS[name]).join(', ');
    throw refuse(`only you can confirm the chain's ${missing.join(', ')}: give ${flags}`);
  }
  if (audience === undefined) throw refuse('the chain names no audience, so --audience is needed');
  const intents: JsonObject = intent ? { allowed_intents: intent } : { any_intent: true };
  return { ...result.mandate, caller, audience, ...intents };
}
