import { serialiseLock } from '../../src/pins/lock-file.js';
import { startA2d } from './a2d.js';
import { eventually } from './eventually.js';
import { startGateway } from './gateway.js';
import { listTools, post, rpc } from './mcp-requests.js';
import { JSON_TYPE, resultText, startMcpServer } from './mcp-server.js';
import { peakMegabytes } from './memory.js';

export const FLEET_KINDS = ['lock files', 'last known good, registry up', 'last known good, registry down'];

/** Many assets behind one Envoy, each with its own wording of `tools`, and with its pins on disk. */
export async function startFleet(kind, count, tools) {
  const ids = Array.from({ length: count }, (_, index) => `asset-${index}`);
  const toolsOf = (id) => tools.map((tool) => ({ ...tool, description: `${tool.description} For ${id}.` }));
  const byId = (entry) => Object.fromEntries(ids.map(entry));

  const server = await startMcpServer({
    script: ({ request, message }) => ({
      headers: JSON_TYPE,
      body: resultText(message.id, { tools: toolsOf(request.url.split('/')[1]) }),
    }),
  });
  const a2d = kind === 'lock files' ? undefined : await startA2d();
  if (a2d) for (const id of ids) a2d.asset(id).tools = toolsOf(id);
  const gateway = await startGateway({
    upstream: server.origin,
    routes: ids.map((asset) => ({ prefix: `/${asset}`, asset })),
    ...(a2d
      ? { config: { a2d: { baseUrl: a2d.url }, assets: byId((id) => [id, {}]) } }
      : {
          config: { assets: byId((id) => [id, { lock: `${id}.json` }]) },
          files: byId((id) => [`${id}.json`, serialiseLock({ tools: toolsOf(id) })]),
        }),
  });
  const holds = (condition) => eventually(async () => (await condition()) || Promise.reject(new Error(kind)));
  if (a2d) await holds(() => gateway.logs.filter(({ msg }) => msg === 'spec loaded').length === count);
  const isUp = !kind.endsWith('down');
  if (!isUp) await a2d.stop();

  return {
    /** Starts the service anew, then lists each asset's tools. `intact` counts the lists that came whole. */
    async restart() {
      await gateway.kill();
      const startedAt = performance.now();
      await gateway.start();
      const readyMs = performance.now() - startedAt;
      await holds(async () => (await post(`${gateway.url}/${ids[0]}/mcp`, rpc('tools/list'))).status === 200);
      let intact = 0;
      for (const id of ids) intact += (await listTools(`${gateway.url}/${id}/mcp`)).length === tools.length;
      return { readyMs, intact, peakMegabytes: peakMegabytes(gateway.pid) };
    },
    stop: () => Promise.all([gateway.stop(), server.stop(), isUp && a2d?.stop()]),
  };
}
