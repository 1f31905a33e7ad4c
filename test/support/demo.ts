import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI } from './cli.js';
import { eventually } from './eventually.js';

/** Runs `driftgate demo --stay`, and reads its links as a user would. */
export async function startDemo(env = {}) {
  const child = spawn(process.execPath, [CLI, 'demo', '--stay'], { env: { ...process.env, ...env } });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  const closed = once(child, 'close');
  await eventually(() => {
    if (child.exitCode === null && !output.includes('New evidence appears below')) throw new Error(output);
  }).catch((error) => {
    child.kill('SIGKILL');
    throw error;
  });
  if (child.exitCode !== null) throw new Error(output);

  const [, registryUrl, token] = /(http:\S+)\/#token=(\S+)/.exec(output);
  return {
    registryUrl,
    token,
    editUrl: /owner:\n +(\S+)/.exec(output)[1],
    curlLine: /curl .*/.exec(output)[0],
    gatewayUrl: /curl .* (\S+)/.exec(output)[1],
    output: () => output,
    /** Ctrl-C. Resolves to the exit code. */
    async stop() {
      child.kill('SIGINT');
      return (await closed)[0];
    },
  };
}

/** The names in the list that an agent gets. */
export async function listedBy({ gatewayUrl }) {
  const reply = await fetch(gatewayUrl, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '{"jsonrpc":"2.0","method":"tools/list","id":1}',
  });
  return (await reply.json()).result.tools.map(({ name }) => name);
}
