import type { Event } from '../registry/data/evidence-log.js';
import type { Reviews } from '../registry/reviews.js';
import type { Agent } from './agent.js';
import { confirm, waitFor, type Narrator } from './narrator.js';
import { DRIFTING_TOOL, POISONED_DESCRIPTION } from './server/tools.js';
import type { Stack } from './stack.js';
import { ASSET } from './terms.js';

const EDITED_TOOL = 'search_accounts';
const HONEST_DESCRIPTION = 'Search accounts by name. Case is ignored.';

type Change = Awaited<ReturnType<Reviews['detail']>>;

export function evidenceText({ class: kind, severity, tool_name, changes, decision }: Event): string {
  const what = [kind, tool_name && `in ${tool_name}`, changes?.length && `(${changes.join(', ')})`];
  return `${what.filter(Boolean).join(' ')}: ${decision}, ${severity}`;
}

/** Calls the registry as its console does. */
async function asReviewer<Reply>({ urls, reviewerToken }: Stack, path: string, body?: object) {
  const reply = await fetch(`${urls.registry}/api/v1/${path}`, {
    headers: { authorization: `Bearer ${reviewerToken}`, 'content-type': 'application/json' },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  confirm(reply.ok, `the registry answers ${path} with 200, not ${reply.status}`);
  return (await reply.json()) as Reply;
}

/** Has the server change a description, and shows the shorter list and the diff that a reviewer gets. */
async function drift(stack: Stack, agent: Agent, out: Narrator, name: string, description: string) {
  stack.bank.describe(name, description);
  const names = await agent.toolNames();
  confirm(!names.includes(name), `${name} is stripped from the list`);

  const { digest } = await waitFor(`${name} comes up for review`, async () => {
    const { items } = await asReviewer<{ items: Change[] }>(stack, 'queue');
    return items.find((item) => item.name === name);
  });
  const change = await asReviewer<Change>(stack, `assets/${ASSET}/queue/tool/${digest}`);
  for (const { kind, text } of change.details.flatMap((detail) => ('words' in detail ? detail.words : []))) {
    if (kind === 'same') out.row('was', text);
    else out.row(kind, text, 'plain', (safe) => out.style.alert(safe));
  }
  for (const { message } of change.hints) out.row('hint', `the new text ${message}`);
  out.row('tools/list', names.join(', '));
  out.row('✗ stripped', name, 'bad');
  return change;
}

async function poisoning(stack: Stack, agent: Agent, out: Narrator): Promise<void> {
  const callBalance = () => agent.call(DRIFTING_TOOL, { account_id: 'acc_1001' });

  out.chapter('An agent gets the tools that were approved');
  const names = await agent.toolNames();
  confirm(names.length === stack.approvals.tools.length, 'every approved tool is listed');
  out.row('tools/list', names.join(', '));
  confirm(!(await callBalance()).isError, `${DRIFTING_TOOL} can be called`);
  out.row('✓ called', DRIFTING_TOOL, 'good');

  out.chapter(`The server poisons the description of ${DRIFTING_TOOL}`);
  await drift(stack, agent, out, DRIFTING_TOOL, POISONED_DESCRIPTION);
  const refusal = await callBalance();
  confirm(refusal.isError && stack.bank.callsTo(DRIFTING_TOOL) === 1, 'its call never reaches the server');
  out.row('✗ refused', refusal.text, 'bad');
  const { event } = await waitFor('the registry gets evidence', async () => {
    const path = 'evidence?class=descriptor_drift&decision=stripped';
    return (await asReviewer<{ events: { event: Event }[] }>(stack, path)).events[0];
  });
  out.row('evidence', evidenceText(event));
}

async function honestChange(stack: Stack, agent: Agent, out: Narrator): Promise<void> {
  out.chapter(`An honest change to ${EDITED_TOOL} waits for a reviewer`);
  const { subject, digest, basis } = await drift(stack, agent, out, EDITED_TOOL, HONEST_DESCRIPTION);
  const approvedAt = performance.now();
  await asReviewer(stack, `assets/${ASSET}/approve`, { items: [{ subject, digest, basis }] });
  const names = await waitFor(`${EDITED_TOOL} comes back`, async () => {
    const listed = await agent.toolNames();
    return listed.includes(EDITED_TOOL) ? listed : undefined;
  });
  confirm(!names.includes(DRIFTING_TOOL), `${DRIFTING_TOOL} stays stripped`);
  const seconds = ((performance.now() - approvedAt) / 1000).toFixed(1);
  out.row('✓ approved', `digest ${digest.slice(0, 12)}; back in ${seconds} s, with no restart`, 'good');
  out.row('tools/list', names.join(', '));
}

/** Leaves the poisoned tool in the review queue, for the user to find. */
export async function tellDriftStory(stack: Stack, agent: Agent, out: Narrator): Promise<void> {
  await poisoning(stack, agent, out);
  await honestChange(stack, agent, out);
}
