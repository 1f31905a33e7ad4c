import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { newSecret } from '../../src/registry/data/credentials.js';
import { openRegistryData } from '../../src/registry/data/registry-data.js';
import { sqliteIn, startRegistry } from '../../src/registry/start.js';
import { scratchFolder } from './paths.js';

export const tool = (name, description = `Does ${name}.`, rest = {}) => ({
  name,
  description,
  inputSchema: { type: 'object' },
  ...rest,
});

/** Calls a running registry as a gateway and as a reviewer would. */
export function registryClient(url, { token, key }) {
  async function call(secret, method, path, body, headers = {}) {
    const reply = await fetch(url + path, {
      method,
      headers: {
        ...(secret && { authorization: `Bearer ${secret}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    const isJson = reply.headers.get('content-type')?.includes('json');
    return {
      status: reply.status,
      headers: reply.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }
  const a2d = (asset, what, body, secret = key) =>
    call(
      secret,
      body === undefined ? 'GET' : 'POST',
      `/api/platform/${encodeURIComponent(asset)}/mcp/${what}`,
      body,
    );
  const api = (path, body, secret = token) =>
    call(secret, body === undefined ? 'GET' : 'POST', `/api/v1/${path}`, body);
  return {
    ...{ url, token, key, call, a2d, api },
    spec: async (asset) => (await a2d(asset, 'spec')).body.payload,
    queue: async (query = '') => (await api(`queue?${query}`)).body.items,
    history: async (asset) => (await api(`assets/${asset}/history`)).body.versions,
    approve: (items, fields = {}, secret = token) =>
      api(`assets/${items[0].asset}/approve`, { items, ...fields }, secret),
  };
}

/** A registry in this process. `assets` maps ids to their first approvals. */
export async function startTestRegistry(assets = {}, options = {}) {
  const { stateDir = scratchFolder(), store = sqliteIn(stateDir) } = options;
  // Never the same time twice, so that the order of sightings is certain.
  let last = 0;
  const { clock = () => (last = Math.max(last + 1, Date.now())) } = options;
  const registry = await startRegistry({
    ...{ listen: '127.0.0.1:0', log: pino({ level: 'silent' }), seeds: new Map(Object.entries(assets)) },
    ...{ ...options, stateDir, store, clock },
  });
  const read = (file) => readFileSync(file, 'utf8').trim();
  const secrets = { token: read(registry.tokenFile), key: read(registry.gatewayKeyFile) };

  async function withCredentials(work) {
    const data = await openRegistryData(store, clock);
    await work(data.credentials).finally(() => data.store.close());
  }

  return {
    ...registry,
    ...registryClient(`http://${registry.address}`, secrets),
    stateDir,
    async addSecret(name, role = 'reviewer', asset = undefined) {
      const secret = newSecret(role);
      await withCredentials((credentials) => credentials.add(name, role, secret, asset));
      return secret;
    },
    revoke: (name) => withCredentials((credentials) => credentials.revoke(name)),
  };
}
