import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { withLedger } from '../cli/mandate/with-ledger.js';
import { parseStoredMandate } from '../mandate/inline/stored-mandate.js';
import type { Mandate } from '../mandate/input.js';
import type { SessionResult } from '../mandate/result.js';
import { Agent } from './agent.js';
import { confirm, type Narrator } from './narrator.js';
import type { Stack } from './stack.js';
import { BUDGET_MINOR, CALLER, mandateAt, PAYMENT_TOOL } from './terms.js';

const CLI = fileURLToPath(new URL('../cli/main.js', import.meta.url));

interface Payment {
  readonly amount: number;
  readonly payee: string;
  /** The rule that should deny it. */
  readonly rule?: string;
}

const PROPOSED: readonly Payment[] = [
  { amount: 4000, payee: 'acme' },
  { amount: 7000, payee: 'acme', rule: 'amount' },
  { amount: 4000, payee: 'stranger', rule: 'payee' },
];
const ATTEMPTED: readonly Payment[] = [
  { amount: 5000, payee: 'acme' },
  { amount: 1000, payee: 'stranger', rule: 'payee' },
  { amount: 5000, payee: 'acme' },
  { amount: 100, payee: 'acme', rule: 'budget' },
];

const euros = (minor: number) => `€${minor / 100}`;
const paymentText = ({ amount, payee }: Payment) => `${euros(amount)} to ${payee}`;

function tellVerdict(out: Narrator, payment: Payment, isDenied: boolean, rule: string | undefined): void {
  const expected = payment.rule ? `denied by the ${payment.rule} rule` : 'allowed';
  confirm(isDenied ? rule && rule === payment.rule : !payment.rule, `${paymentText(payment)} is ${expected}`);
  if (rule && isDenied) out.row('✗ DENY', `${paymentText(payment).padEnd(17)} rule: ${rule}`, 'bad');
  else out.row('✓ ALLOW', paymentText(payment), 'good');
}

async function askTheGate({ urls }: Stack, mandate: Mandate, out: Narrator): Promise<void> {
  out.chapter('The agent asks the mandate gate about three payments (drift_session)');
  out.row('mandate', `up to ${euros(mandate.max_amount_minor)} a payment, to ${mandate.payee_id} only`);
  const { audience, currency, valid_from: at } = mandate;
  const actions = PROPOSED.map(({ amount, payee }) => ({
    ...{ intent: PAYMENT_TOOL, audience, currency, at },
    ...{ payee_id: payee, amount_minor: amount },
  }));
  const gate = await Agent.connect(`${urls.gate}/mcp`);
  const { text } = await gate.call('drift_session', { mandate, actions }).finally(() => gate.close());
  const { decisions } = JSON.parse(text) as SessionResult;
  for (const [index, payment] of PROPOSED.entries()) {
    tellVerdict(out, payment, decisions[index]?.verdict !== 'ALLOW', decisions[index]?.rule);
  }
}

async function payInLine({ bank, configFile }: Stack, agent: Agent, mandate: Mandate, out: Narrator) {
  out.chapter(`An agent that doesn't ask is held to it anyway, on each call of ${PAYMENT_TOOL}`);
  const stored = parseStoredMandate({ ...mandate, caller: CALLER, budget_minor: BUDGET_MINOR });
  await withLedger({ config: configFile }, (ledger) => ledger.add(stored, 'demo'));
  out.row('mandate', `the same, with a budget of ${euros(BUDGET_MINOR)} in all`);
  for (const payment of ATTEMPTED) {
    const { amount, payee } = payment;
    const { isError, rule } = await agent.call(PAYMENT_TOOL, { amount, payee, currency: mandate.currency });
    tellVerdict(out, payment, isError, rule);
  }
  const arrived = bank.callsTo(PAYMENT_TOOL);
  confirm(arrived === ATTEMPTED.filter(({ rule }) => !rule).length, 'only allowed payments reach the server');
  out.row('server', `got ${arrived} of the ${ATTEMPTED.length} calls`);
}

async function audit({ configFile }: Stack, out: Narrator): Promise<void> {
  out.chapter('Each decision left a receipt in a signed hash chain (driftgate audit verify)');
  const args = [CLI, 'audit', 'verify', '--config', configFile];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  out.row('✓ verified', stdout.trim(), 'good');
}

export async function tellPaymentStory(stack: Stack, agent: Agent, out: Narrator): Promise<void> {
  const mandate = mandateAt(Math.floor(Date.now() / 1000));
  await askTheGate(stack, mandate, out);
  await payInLine(stack, agent, mandate, out);
  await audit(stack, out);
}
