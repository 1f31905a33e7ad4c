import { serialiseLock } from '../../src/pins/lock-file.js';
import { startGateway } from '../../test/support/gateway.js';
import { startServer } from '../filter/contenders.js';
import { toolsOf } from '../filter/lists.js';
import { clientFor } from '../filter/load.js';
import { cpuMicros } from '../filter/usage.js';
import { SERIAL } from '../filter/work.js';
import { median } from '../statistics.js';

const COUNTS = [400, 4000];
/** Each round sends this many tools in all, so that both sizes get the same share of garbage collection. */
const TOOLS_PER_ROUND = 80_000;

/** Whether the tool at an index differs, and differently in each reply, so that no verdict on it is remembered. */
const VARIATIONS = {
  steady: () => false,
  'one tool never the same': (index) => index === 200,
  'every tool new': () => true,
};

/** The same 400 real tools again and again under other names, so that ten times the tools is ten times the bytes. */
function approvedTools(count) {
  const real = toolsOf('largest');
  return Array.from({ length: count }, (_, index) => {
    const tool = real[index % COUNTS[0]];
    return { ...tool, name: `${tool.name}_${String(index).padStart(4, '0')}` };
  });
}

function workOf(count, format, variation) {
  const isNew = VARIATIONS[variation];
  const approved = approvedTools(count);
  const tools = approved.map((tool, index) =>
    isNew(index) ? { ...tool, description: `Changed ${SERIAL}` } : tool,
  );
  return {
    name: `${count} tools, ${format}, ${variation}`,
    format,
    request: { method: 'tools/list' },
    result: { tools },
    guardedResult: { tools: approved.filter((_, index) => !isNew(index)) },
  };
}

/** What a list of 4,000 tools costs against one of 400. */
export async function run({ quick }) {
  const server = await startServer(0);
  const lockOf = (count) => `${count}.lock.json`;
  const gateway = await startGateway({
    upstream: server.origin,
    routes: COUNTS.map((count) => ({ prefix: `/${count}`, asset: `tools-${count}` })),
    config: {
      assets: Object.fromEntries(COUNTS.map((count) => [`tools-${count}`, { lock: lockOf(count) }])),
    },
    files: Object.fromEntries(
      COUNTS.map((count) => [lockOf(count), serialiseLock({ tools: approvedTools(count) })]),
    ),
  });
  try {
    const rows = [];
    for (const format of quick ? ['json'] : ['json', 'events']) {
      for (const variation of Object.keys(VARIATIONS)) {
        const samples = await compare(server, gateway, format, variation, quick ? 2 : 5);
        rows.push({ work: `${format}, ${variation}`, contender: 'driftgate', samples });
      }
    }
    return rows;
  } finally {
    await Promise.all([gateway.stop(), server.stop()]);
  }
}

async function compare(server, gateway, format, variation, rounds) {
  const sizes = [];
  for (const count of COUNTS) {
    const work = workOf(count, format, variation);
    await server.teach(work);
    const client = clientFor(`${gateway.url}/${count}/mcp`, work, work.guardedResult, 1);
    await client.send();
    client.checkLengthsOnly();
    const lists = TOOLS_PER_ROUND / count / (variation === 'every tool new' ? 4 : 1);
    sizes.push({ client, measure: () => measure(client, gateway, lists) });
  }
  const samples = {};
  // Round 0 only warms up.
  for (let round = 0; round <= rounds; round++) {
    const [small, large] = [await sizes[0].measure(), await sizes[1].measure()];
    if (round === 0) continue;
    for (const unit of Object.keys(small)) {
      (samples[`400: ${unit}`] ??= []).push(small[unit]);
      (samples[`4,000: ${unit}`] ??= []).push(large[unit]);
      (samples[`ratio of ${unit}`] ??= []).push(large[unit] / small[unit]);
    }
  }
  await Promise.all(sizes.map(({ client }) => client.close()));
  return samples;
}

async function measure(client, { pid, logs }, lists) {
  const before = cpuMicros(pid);
  const latencies = [];
  for (let sent = 0; sent < lists; sent++) {
    const start = performance.now();
    await client.send();
    latencies.push(performance.now() - start);
  }
  logs.splice(0);
  return { 'processor ms': (cpuMicros(pid) - before) / 1000 / lists, 'p50 ms': median(latencies) };
}
