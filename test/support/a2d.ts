import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';

/** A handler in place of an endpoint's honest one gets `{ request, response, asset, answer }`. */
export const faults = {
  silent: () => undefined,
  cut: ({ request }) => request.socket.destroy(),
  status:
    (code, headers = {}) =>
    ({ response }) =>
      response.writeHead(code, headers).end(),
  body:
    (body) =>
    ({ response }) =>
      response.end(typeof body === 'string' ? body : JSON.stringify(body)),
  after:
    (ms) =>
    ({ answer }) =>
      setTimeout(answer, ms).unref(),
};

/**
 * An HTTP server that speaks the A²D API, with none of driftgate's code. `asset(id)` is that asset's record:
 * its `tools` and `version`, the `evidence` and `requests` it received, and `faults` by endpoint.
 */
export async function startA2d({ tools = [], key = undefined } = {}) {
  const assets = new Map();
  function assetOf(id) {
    if (!assets.has(id)) assets.set(id, { tools, version: '1', faults: {}, evidence: [], requests: [] });
    return assets.get(id);
  }

  const honest = {
    spec: (asset) => ({ assetVersion: asset.version, payload: { tools: asset.tools } }),
    validate(asset, body) {
      const isApproved = (live) => asset.tools.some((tool) => isDeepStrictEqual(tool, live));
      const names = (wanted) =>
        JSON.parse(body)
          .tools.filter((t) => isApproved(t) === wanted)
          .map((t) => t.name);
      return { assetVersion: asset.version, kept: names(true), blocked: names(false) };
    },
    evidence: (asset, body) => void asset.evidence.push(JSON.parse(body)),
  };

  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    const [, id, endpoint] =
      /\/api\/platform\/([^/]+)\/mcp\/(spec|validate|evidence)$/.exec(request.url) ?? [];
    if (!id || body === undefined) return response.writeHead(404).end();
    const asset = assetOf(decodeURIComponent(id));
    asset.requests.push({ endpoint, url: request.url, headers: request.headers });
    if (key && request.headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end();
    const answer = () => response.end(JSON.stringify(honest[endpoint](asset, body) ?? {}));
    (asset.faults[endpoint] ?? answer)({ request, response, asset, answer });
  });

  let port = 0;
  async function start() {
    await once(server.listen(port, '127.0.0.1', 4096), 'listening');
    port = server.address().port;
  }
  await start();

  return {
    url: `http://127.0.0.1:${port}`,
    asset: assetOf,
    calls: (id, endpoint) => assetOf(id).requests.filter((request) => request.endpoint === endpoint),
    acceptOnly: (newKey) => void (key = newKey),
    /** Comes back on the same port. */
    start,
    async stop() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
