// Runs the services of docker-compose.yml as local processes. Only paths and addresses are changed.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CLI } from './cli.js';
import { eventually } from './eventually.js';
import { projectPath, scratchFolder } from './paths.js';

const SOCKET_ADDRESS = /address: ([\w.]+)(\s+port_value: )(\d+)/g;
const HOST_AND_PORT = /([\w.]+)([:/])(\d{4,5})\b/g;

/** As `docker compose config` reads them. */
export function composeServices() {
  return JSON.parse(execFileSync('docker-compose', ['config', '--format', 'json'], { cwd: projectPath() }))
    .services;
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const mountsOf = ({ volumes = [] }) => volumes.filter(({ type }) => type === 'bind');

/** The ports that other containers can reach. */
function openPorts(service) {
  const text = [...service.command, ...mountsOf(service).map(({ source }) => readFileSync(source))].join(
    '\n',
  );
  return [...text.matchAll(/0\.0\.0\.0(?::|\s+port_value: )(\d+)/g)].map(([, port]) => port);
}

/** `programs` gives the command of each service that is not our own image; `edit` may change a mounted file. */
export async function startCompose(services, { programs, edit }) {
  const root = scratchFolder();
  const open = Object.entries(services).flatMap(([name, service]) =>
    openPorts(service).map((port) => `${name}:${port}`),
  );
  const ports = new Map((await freePorts(open.length)).map((port, index) => [open[index], port]));
  const children = [];

  function portFor(owner, host, port) {
    const found = ports.get(`${host in services ? host : owner}:${port}`);
    if (!found && host !== '127.0.0.1')
      throw new Error(`${owner} names ${host}:${port}, where nothing listens`);
    return found ?? 0;
  }

  function localiser(name, { volumes = [] }) {
    const paths = new Map(
      volumes.map(({ type, source, target }) => [
        target,
        type === 'bind' ? join(root, name, target) : join(root, source),
      ]),
    );
    const mounted = new RegExp(`(?<![\\w/])(${[...paths.keys()].join('|') || '$^'})(?![\\w.])`, 'g');
    return (text) =>
      text
        .replace(
          SOCKET_ADDRESS,
          (_, host, key, port) => `address: 127.0.0.1${key}${portFor(name, host, port)}`,
        )
        .replace(HOST_AND_PORT, (all, host, mark, port) =>
          host in services || /^[\d.]{7,}$/.test(host) ? `127.0.0.1${mark}${portFor(name, host, port)}` : all,
        )
        .replace(mounted, (path) => paths.get(path) ?? path);
  }

  async function run(name, service) {
    await Promise.all(Object.keys(service.depends_on ?? {}).map(start));
    const localised = localiser(name, service);
    for (const { type, source, target } of service.volumes ?? []) {
      const path = localised(target);
      mkdirSync(type === 'bind' ? dirname(path) : path, { recursive: true });
      if (type === 'bind') writeFileSync(path, localised(edit(readFileSync(source, 'utf8'))));
    }
    const [program, ...args] = service.build ? [process.execPath, CLI] : programs[name];
    const child = spawn(program, [...args, ...service.command.map(localised)], { cwd: root });
    children.push({ child, closed: once(child, 'close') });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));

    const [, check, ...checkArgs] = service.healthcheck.test.map(localised);
    await eventually(() => child.exitCode ?? promisify(execFile)(check, checkArgs), 45_000);
    if (child.exitCode !== null) throw new Error(`${name} exited: ${output}`);
  }

  const started = new Map();
  const start = (name) => started.get(name) ?? started.set(name, run(name, services[name])).get(name);
  async function stop() {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ closed }) => closed));
  }

  const failure = (await Promise.allSettled(Object.keys(services).map(start))).find(({ reason }) => reason);
  if (failure) return stop().then(() => Promise.reject(failure.reason));
  return {
    /** The address that the service publishes. */
    url: (name) => `http://127.0.0.1:${portFor(name, name, services[name].ports[0].target)}`,
    path: (name, path) => localiser(name, services[name])(path),
    stop,
  };
}
