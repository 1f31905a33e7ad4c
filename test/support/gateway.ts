import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { CLI } from './cli.js';
import { startEnvoy } from './envoy.js';
import { scratchFolder } from './paths.js';

const FREE_PORTS = { extproc: '127.0.0.1:0', grpc: '127.0.0.1:0', http: '127.0.0.1:0', admin: '127.0.0.1:0' };

/** Runs a long-lived command, such as `serve` or `up`, until it logs `ready`. */
export async function startCommand(args, { cwd, env = {}, cli = CLI, logs = [] }) {
  const child = spawn(process.execPath, [cli, ...args], { cwd, env: { ...process.env, ...env } });
  const killChild = () => child.kill('SIGKILL');
  process.once('exit', killChild);
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const exited = once(child, 'close').then(([code, signal]) => {
    process.off('exit', killChild);
    return { code, signal, stderr };
  });

  const { listen } = await new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).on('line', (text) => {
      const line = JSON.parse(text);
      logs.push(line);
      if (line.msg === 'ready') resolve(line);
    });
    exited.then(({ code }) => reject(new Error(`driftgate ${args[0]} exited with ${code}: ${stderr}`)));
  });
  return {
    pid: child.pid,
    listen,
    logs,
    exited,
    kill(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

/**
 * Runs `driftgate serve` in a scratch folder, on free ports.
 *
 * - `config`: the content of driftgate.yaml. `lock`: that of driftgate.lock.json, as text or an object.
 * - `files`: other files, by relative path. `folder`: a folder to use in place of a new one.
 * - `env`: more environment variables.
 */
export async function startService({
  config = {},
  lock = undefined,
  files = {},
  folder = scratchFolder(),
  ...command
} = {}) {
  let listen = { ...FREE_PORTS, ...config.listen };
  let running;
  const logs = [];

  /** Replaces a file atomically; a running service notices. */
  function write(name, content) {
    const path = join(folder, name);
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, isRaw ? content : JSON.stringify(content));
    renameSync(`${path}.new`, path);
  }

  function writeConfig(next) {
    config = next;
    write('driftgate.yaml', { ...(lock && { lock: 'driftgate.lock.json' }), ...config, listen });
  }

  /** After the first start, Envoy's port is kept, so that Envoy finds the service again. */
  async function start() {
    if (running) listen = { ...listen, extproc: running.listen.extproc ?? listen.extproc };
    writeConfig(config);
    running = await startCommand(['serve', '--config', 'driftgate.yaml'], { ...command, cwd: folder, logs });
  }

  if (lock) write('driftgate.lock.json', lock);
  for (const [name, content] of Object.entries(files)) write(name, content);
  await start();

  return {
    folder,
    configPath: join(folder, 'driftgate.yaml'),
    /** Every log line so far, parsed, across restarts. */
    logs,
    evidence: () => logs.filter((line) => line.msg === 'evidence'),
    get listen() {
      return running.listen;
    },
    get pid() {
      return running.pid;
    },
    get adminUrl() {
      return `http://${running.listen.admin}`;
    },
    metrics: async () => (await fetch(`http://${running.listen.admin}/metrics`)).text(),
    write,
    writeConfig,
    start,
    /** Resolves to `{ code, signal, stderr }`. */
    kill: (signal = 'SIGTERM') => running.kill(signal),
    async restart(signal = 'SIGTERM') {
      await running.kill(signal);
      await start();
    },
    stop: () => running.kill('SIGKILL'),
  };
}

/**
 * `startService` behind a real Envoy. `upstream`, `asset`, `routes`, `wiring` and everything under
 * `envoy` go to `startEnvoy`. The result is the service, with Envoy's `url` and the `envoy` itself.
 */
export async function startGateway({
  upstream = undefined,
  asset = undefined,
  routes = undefined,
  wiring = undefined,
  envoy: envoyOptions = {},
  ...serviceOptions
}) {
  const service = await startService(serviceOptions);
  const stopService = service.stop;
  const limit = serviceOptions.config?.limits?.maxMessageBytes;
  const envoy = await startEnvoy({
    extproc: service.listen.extproc,
    ...(limit && { maxMessageBytes: limit }),
    ...{ upstream, asset, routes, wiring },
    ...envoyOptions,
  }).catch(async (error) => {
    await stopService();
    throw error;
  });
  return Object.assign(service, {
    url: envoy.url,
    envoy,
    stop: () => Promise.all([envoy.stop(), stopService()]),
  });
}
