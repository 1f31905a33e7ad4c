import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { projectPath } from '../paths.js';
import { describeNeeding } from '../requirements.js';

const driver = (name) => projectPath('test/support/clients', name);

const COMMANDS = {
  'TypeScript 1': [process.execPath, driver('typescript.js'), '1'],
  'TypeScript 2': [process.execPath, driver('typescript.js'), '2'],
  Python: ['python-mcp', driver('python.py')],
  Go: ['go-mcp-client'],
};

/** One process that takes a job on each line of its input, and writes a report when each is done. */
function startClient([program, ...args]) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'ignore'] });
  const exited = once(child, 'close');
  const waiting = [];
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, tools, instructions, ...report } = JSON.parse(line);
    waiting[id]({ ...report, tools: tools ?? undefined, instructions: instructions || undefined });
  });
  return {
    /**
     * Connects, lists every page of tools, and calls the tool named by `call`. `transport` is `streamable`,
     * `sse` or `stateless`. `nudge` sends a ping beside the list request. Resolves to
     * `{ revision, instructions, tools, called, error, timedOut }`.
     */
    visit(url, { transport = 'streamable', waitMs = 30_000, ...job } = {}) {
      const report = new Promise((resolve) => waiting.push(resolve));
      child.stdin.write(`${JSON.stringify({ id: waiting.length - 1, url, transport, waitMs, ...job })}\n`);
      return Promise.race([report, exited.then(() => Promise.reject(new Error(`${program} exited`)))]);
    },
    stop() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}

/** A `describe` for each official client. `suite(name, visit)` gets a client that lives as long as it does. */
export function describeEachClient(suite) {
  for (const [name, command] of Object.entries(COMMANDS)) {
    const describeIt = command[0] === process.execPath ? describe : describeNeeding(command[0]);
    describeIt(`the ${name} client`, () => {
      let client;
      beforeAll(() => void (client = startClient(command)));
      afterAll(() => client.stop());
      suite(name, (url, job) => client.visit(url, job));
    });
  }
}
