import { DriftgateError } from '../base/error.js';
import { printableLine } from '../base/printable.js';
import { listenAddress } from '../cli/mesh/flags.js';
import { untilSignalled } from '../cli/service/signals.js';
import { findEnvoy } from '../envoy/binary.js';
import type { Event } from '../registry/data/evidence-log.js';
import { Agent } from './agent.js';
import { evidenceText, tellDriftStory } from './drift-story.js';
import { Narrator } from './narrator.js';
import { tellPaymentStory } from './payment-story.js';
import { startStack, type Stack } from './stack.js';

export interface DemoOptions {
  readonly listen: string;
  readonly check?: boolean;
  readonly stay?: boolean;
}

const LIST_REQUEST = '{"jsonrpc":"2.0","method":"tools/list","id":1}';

function invite({ urls, reviewerToken }: Stack, out: Narrator): void {
  const step = (text: string, target: string) => {
    out.line(text);
    out.line(`  ${out.paint('link', target)}`);
  };
  out.heading('Your turn. It all keeps running until Ctrl-C.');
  step('Review the poisoned tool in the console:', `${urls.registry}/#token=${reviewerToken}`);
  step("Edit a description, as the server's owner:", urls.server);
  step(
    'List the tools, as an agent. What you edited is gone until you approve it in the console:',
    `curl -X POST -H 'Content-Type: application/json' -d '${LIST_REQUEST}' ${urls.gateway}`,
  );
  out.line(out.style.faint(`Metrics are at ${urls.admin}/metrics. New evidence appears below.`));
}

async function tellStory(stack: Stack, out: Narrator): Promise<void> {
  const agent = await Agent.connect(stack.urls.gateway);
  try {
    await tellDriftStory(stack, agent, out);
    await tellPaymentStory(stack, agent, out);
  } finally {
    await agent.close();
  }
}

export async function runDemo(options: DemoOptions): Promise<void> {
  const listen = listenAddress(options.listen);
  const out = new Narrator(process.stdout);
  const envoyBinary = await findEnvoy({ env: process.env, onFetch: console.error });
  // A reader that leaves, such as `head`, must not stop the demo before it has tidied up.
  process.stdout.on('error', () => undefined);
  out.heading('driftgate demo');
  out.line('agent ──► Envoy ──► MCP server');
  out.line('            │ ext_proc');
  out.line('        driftgate ◄── registry and console');

  let isUsersTurn = false;
  function onLog(text: string): void {
    const line = JSON.parse(text) as Event & { level: string; msg: string };
    if (line.msg !== 'evidence') {
      if (line.level === 'error') console.error(printableLine(text.trimEnd()));
    } else if (isUsersTurn && !line.repeat_of) out.row('evidence', evidenceText(line));
  }

  const signalled = untilSignalled();
  await using stops = new AsyncDisposableStack();
  try {
    const stack = await startStack({ envoyBinary, listen, onLog, stops });
    // Stopping the stack fails what is left of the story, which nobody waits for then.
    if (await Promise.race([signalled, tellStory(stack, out)])) return;
    if (options.check || !(options.stay ?? process.stdout.isTTY)) {
      return out.heading('Every step went as it should.');
    }
    invite(stack, out);
    isUsersTurn = true;
    const cause = await Promise.race([signalled.then(() => undefined), stack.envoyEnded]);
    if (cause !== undefined) throw new DriftgateError('unavailable', `Envoy ended: ${cause}`);
  } finally {
    out.end();
  }
}
