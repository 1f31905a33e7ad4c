import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { driftgate } from './cli.js';
import { projectPath } from './paths.js';

/** As Envoy and Kubernetes read it. */
export const documentsIn = (text) =>
  parseAllDocuments(text, { version: '1.1' })
    .map((document) => document.toJS())
    .filter(Boolean);

export const projectText = (path) => readFileSync(projectPath(path), 'utf8');
export const projectYaml = (path) => documentsIn(projectText(path));

/** Each checked-in example, with the arguments of `driftgate generate` that make it. */
export const EXAMPLES = Object.entries(JSON.parse(projectText('deploy/examples.json')));

/** What `driftgate generate` prints, parsed. */
export async function generated(args) {
  const { code, stdout, stderr } = await driftgate(['generate', ...args.split(' ')]);
  if (code !== 0) throw new Error(stderr);
  return documentsIn(stdout);
}

/** A copy of an Envoy config, with each `host:port` in it moved to the loopback port that `ports` gives. */
export function relocated(config, ports) {
  return JSON.parse(JSON.stringify(config), (key, value) => {
    if (key !== 'socket_address') return value;
    const address = `${value.address}:${value.port_value}`;
    if (!(address in ports)) throw new Error(`no port stands in for ${address}`);
    return { address: '127.0.0.1', port_value: ports[address] };
  });
}

export const portOf = (address) => Number(address.split(':').at(-1));
