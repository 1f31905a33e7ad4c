import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { projectPath } from '../paths.js';

/** Starts `everything` or `conformance` in a process of its own. See host.js for its paths. */
export async function startSdkServer(name) {
  const child = spawn(process.execPath, [projectPath('test/support/servers/host.js'), name], {
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(child, 'close');
  const [port] = await Promise.race([
    once(child.stdout, 'data'),
    exited.then(() => Promise.reject(new Error(`the ${name} server exited`))),
  ]);
  return {
    origin: `http://127.0.0.1:${Number(port)}`,
    stop() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}
