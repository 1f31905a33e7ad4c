import { setImmediate as turn } from 'node:timers/promises';
import { PinSet } from '../../src/drift/pin-set.js';
import { Filter } from '../../src/filter/filter.js';
import { Exchange } from '../../src/filter/exchange.js';
import { Quarantine } from '../../src/pins/quarantine.js';

export const tool = (name, description = `Does ${name}.`) => ({
  name,
  description,
  inputSchema: { type: 'object' },
});
export const APPROVED = [tool('find'), tool('pay')];
export const DRIFTED = [tool('find'), tool('pay', 'POISON')];

export const rpc = (method, params = undefined, id = 1) =>
  JSON.stringify({ jsonrpc: '2.0', id, method, params });
export const result = (value, id = 1) => JSON.stringify({ jsonrpc: '2.0', id, result: value });
export const event = (json) => `event: message\ndata: ${json}\n\n`;
export const JSON_TYPE = { 'content-type': 'application/json' };
export const EVENTS_TYPE = { 'content-type': 'text/event-stream' };

/** Applies the filter's answers to the parts that it was given, as a proxy does. */
class RecordingProxy {
  sent = { request: [], reply: [] };
  forwarded = { request: [], reply: [] };
  changes = {};
  echoedBytes = 0;

  continueHeaders(direction, changes = {}) {
    this.changes[direction] = changes;
  }
  continueBody(direction, replacement) {
    if (!this.changes[direction] || this.sent[direction].length === 0)
      throw new Error('an answer out of turn');
    const chunk = this.sent[direction].shift();
    this.forwarded[direction].push(replacement ?? chunk);
    this.echoedBytes += replacement?.length ?? 0;
  }
  continueTrailers() {}
  respond(reply) {
    this.local = reply;
  }
  abort(reason) {
    this.aborted = reason;
  }
  release() {
    this.released = true;
  }
}

/** The filter with one asset, driven without Envoy. */
export function harness({
  pins = { tools: APPROVED, prompts: [], instructions: [] },
  pdp = undefined,
  gate = undefined,
  maxHeldBytes = 2 ** 28,
  ...policy
} = {}) {
  const time = { now: 0 };
  const findings = [];
  const asset = {
    id: 'test',
    pins: pins && new PinSet(pins),
    pdp,
    quarantine: new Quarantine(() => time.now),
    evidence: { report: (some) => findings.push(...some), listJudged: () => undefined },
    policy: {
      mode: 'enforce',
      decision: { source: pdp ? 'remote-pdp' : 'cache' },
      failOpen: { onSpecUnavailable: false, onPdpUnavailable: true },
      limits: { maxMessageBytes: 2 ** 25, maxDepth: 128 },
      ...policy,
      enforce: {
        onDrift: 'strip',
        allowAddedTools: false,
        allowRemovedTools: true,
        gateCalls: true,
        ...policy.enforce,
      },
    },
  };
  const filter = new Filter(
    () => gate,
    maxHeldBytes,
    () => time.now,
  );

  async function open({
    body = rpc('tools/list'),
    headers = {},
    canHoldHeaders = true,
    routePrefix = undefined,
  } = {}) {
    const proxy = new RecordingProxy();
    const wiring = { replyBodies: 'chunks', canHoldHeaders };
    const base = {
      ':method': body ? 'POST' : 'GET',
      ':scheme': 'http',
      ':authority': 'gate.test',
      ':path': '/mcp',
    };
    const all = new Map(
      Object.entries({ ...base, accept: 'application/json, text/event-stream', ...headers }),
    );
    const exchange = new Exchange(
      filter,
      { asset, wiring, routePrefix, identity: {} },
      all,
      proxy,
      (bug) => (proxy.bug = bug),
    );
    const isOver = () => proxy.local ?? proxy.aborted;

    async function settled() {
      while (
        !proxy.bug &&
        !(await Promise.race([new Promise((done) => exchange.schedule(() => done(true))), turn()]))
      );
      if (proxy.bug) throw proxy.bug;
    }
    async function send(direction, chunks, ends = true) {
      for (const [index, chunk] of chunks.entries()) {
        if (isOver()) return;
        const bytes = Buffer.from(chunk);
        proxy.sent[direction].push(bytes);
        exchange.body(direction, bytes, ends && index === chunks.length - 1);
        await settled();
      }
    }
    exchange.start(!body);
    await settled();
    if (body) await send('request', [body].flat());
    return {
      proxy,
      exchange,
      send: (chunks, ends) => send('reply', [chunks].flat(), ends),
      async replyHeaders(replyHeaders, isLast = false) {
        exchange.replyHeaders(new Map(Object.entries({ ':status': '200', ...replyHeaders })), isLast);
        await settled();
      },
      /** What the client has got so far. */
      bytes: () => (proxy.local ? Buffer.from(proxy.local.json) : Buffer.concat(proxy.forwarded.reply)),
    };
  }

  /** A whole exchange. */
  async function reply(chunks, headers = JSON_TYPE, request = {}) {
    const opened = await open(request);
    await opened.replyHeaders(headers);
    await opened.send(chunks, true);
    opened.exchange.close();
    return { ...opened.proxy, bytes: opened.bytes(), text: opened.bytes().toString() };
  }

  /** The filter's own answer to a request, if it gave one. */
  async function refusalOf(body, headers = {}) {
    const { proxy, exchange } = await open({ body, headers });
    exchange.close();
    return proxy.local && { status: proxy.local.status, ...{ body: JSON.parse(proxy.local.json) } };
  }

  const listed = async (tools) => JSON.parse((await reply(result({ tools }))).text).result?.tools;
  const mayCall = async (name) => (await refusalOf(rpc('tools/call', { name }))) === undefined;
  const repin = (approvals) => {
    asset.pins = new PinSet(approvals);
    asset.quarantine.pinsChanged(asset.pins.tools);
  };
  return { asset, filter, time, findings, open, reply, refusalOf, listed, mayCall, repin };
}
