import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { check, session } from '../../src/mandate/index.js';
import { grpcClient } from '../../test/support/gate-clients.js';
import { startService } from '../../test/support/gateway.js';
import { checkInput, modernRequest, sessionInput, toolCall } from '../../test/support/mandate-samples.js';
import type { Row } from '../row.js';

/** The reference server has a listen queue of five; more clients would measure its dropped connections. */
const CLIENTS = 4;

const CHECKS = [checkInput(), checkInput({ amount_minor: 7000 }), checkInput({ payee_id: 'mallory' })];

interface Contender {
  work: string;
  contender: string;
  unit: string;
  measure(): number | Promise<number>;
}

/** `peers.reference` is the MCP URL of a running mrpkk/drift, with its rate limit off. */
export async function run({
  quick,
  peers,
}: {
  quick: boolean;
  peers: Record<string, string>;
}): Promise<Row[]> {
  const service = await startService();
  const grpc = grpcClient(service.listen);
  try {
    const contenders = [
      ...inProcess(quick),
      ...served(service.listen.http, grpc, peers.reference, quick ? 400 : 2000),
    ];
    const rows = contenders.map(({ work, contender, unit }) => ({
      work,
      contender,
      samples: { [unit]: [] as number[] },
    }));
    // The first round only warms up.
    for (let round = 0; round <= (quick ? 2 : 5); round++) {
      for (const [index, { unit, measure }] of contenders.entries()) {
        const value = await measure();
        if (round > 0) rows[index].samples[unit].push(value);
      }
    }
    return rows;
  } finally {
    grpc.close();
    await service.stop();
  }
}

function inProcess(quick: boolean): Contender[] {
  const total = quick ? 30_000 : 300_000;
  const microseconds = (work: () => void): number => {
    const start = performance.now();
    work();
    return (performance.now() - start) * 1000;
  };

  const checks = (): void => {
    let allowed = 0;
    for (let index = 0; index < total; index++) allowed += check(CHECKS[index % 3]).report.allowed;
    assert.equal(allowed, total / 3);
  };
  const sessions = [1000, 10_000, 100_000].map((length) => {
    const input = sessionInput(length);
    const repeats = Math.ceil(total / length);
    const judge = (): void => {
      for (let n = 0; n < repeats; n++) assert.equal(session(input).report.allowed, Math.ceil(length / 3));
    };
    return {
      work: `session of ${length} actions, in process`,
      contender: 'driftgate',
      unit: 'µs/action',
      measure: () => microseconds(judge) / (repeats * length),
    };
  });
  return [
    {
      work: 'one check, in process',
      contender: 'driftgate',
      unit: 'µs/check',
      measure: () => microseconds(checks) / total,
    },
    ...sessions,
  ];
}

function served(http: string, grpc, reference: string | undefined, durationMs: number): Contender[] {
  const over = (work: string, contender: string, url: string, requests: Post[]): Contender => ({
    work,
    contender,
    unit: 'req/s',
    measure: () => rate(durationMs, () => httpClient(new URL(url), requests)),
  });
  const fingerprints = CHECKS.map((input) => check(input).report.fingerprint);
  const checks = (shape: (input: object) => { body: object; headers?: object }): Post[] =>
    CHECKS.map((input, index) => ({ ...shape(input), fingerprint: fingerprints[index] }));

  const mcp = `http://${http}/mcp`;
  const calls = checks((input) => ({ body: toolCall('drift_check', input) }));
  const closing = calls.map((call) => ({ ...call, headers: { connection: 'close' } }));
  const batch = sessionInput(1000);
  const batches = [
    { body: toolCall('drift_session', batch), fingerprint: session(batch).report.fingerprint },
  ];
  const sideBySide = (work: string, requests: Post[]): Contender[] => [
    over(work, 'driftgate', mcp, requests),
    ...(reference ? [over(work, 'reference', reference, requests)] : []),
  ];

  const askGrpc = async (turn: number): Promise<void> => {
    const { result } = await grpc.call('drift_check', CHECKS[turn % 3]);
    assert.equal(result.report.fingerprint, fingerprints[turn % 3]);
  };
  return [
    // The reference closes each connection, whatever the client asks.
    ...sideBySide('drift_check over MCP', calls),
    ...sideBySide('drift_check over MCP, a connection for each call', closing),
    ...sideBySide('drift_session of 1000 actions over MCP', batches),
    over(
      'drift_check over MCP 2026-07-28',
      'driftgate',
      mcp,
      checks((input) => modernRequest(toolCall('drift_check', input))),
    ),
    over(
      'check over REST',
      'driftgate',
      `http://${http}/v1/check`,
      checks((body) => ({ body })),
    ),
    {
      work: 'check over gRPC',
      contender: 'driftgate',
      unit: 'req/s',
      measure: () => rate(durationMs, () => ({ ask: askGrpc })),
    },
  ];
}

interface Post {
  body: object;
  headers?: object;
  fingerprint: string;
}

interface Client {
  ask(turn: number): Promise<void>;
  close?(): void;
}

async function rate(durationMs: number, newClient: () => Client): Promise<number> {
  const start = performance.now();
  let asked = 0;
  const work = async (client: Client): Promise<void> => {
    while (performance.now() - start < durationMs) await client.ask(asked++);
    client.close?.();
  };
  await Promise.all(Array.from({ length: CLIENTS }, () => work(newClient())));
  return (asked * 1000) / (performance.now() - start);
}

/** On a bare socket, because node:http's client costs more than the server that it would measure. */
function httpClient(url: URL, posts: Post[]): Client {
  const requests = posts.map(({ body, headers }) => {
    const text = JSON.stringify(body);
    const all = {
      host: url.host,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'content-length': text.length,
      ...headers,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
    return Buffer.from(`POST ${url.pathname} HTTP/1.1\r\n${lines.join('')}\r\n${text}`);
  });
  let socket;
  let received = '';
  let waiting;

  function onData(chunk: Buffer): void {
    received += chunk.toString('latin1');
    const bodyStart = received.indexOf('\r\n\r\n') + 4;
    const head = received.slice(0, bodyStart);
    if (!(received.length >= bodyStart + Number(/content-length: (\d+)/i.exec(head)?.[1]))) return;
    if (/^HTTP\/1\.0|connection: close/i.test(head)) socket = void socket.destroy();
    waiting.resolve(received);
    received = '';
  }

  return {
    async ask(turn) {
      const index = turn % posts.length;
      socket ??= connect({ host: url.hostname, port: Number(url.port), noDelay: true })
        .on('data', onData)
        .on('error', (error) => waiting.reject(error))
        .on('end', () => waiting.reject(new Error('the server hung up')));
      socket.write(requests[index]);
      const reply = await new Promise<string>((resolve, reject) => (waiting = { resolve, reject }));
      if (!reply.includes(posts[index].fingerprint)) assert.fail(`wrong reply: ${reply.slice(0, 500)}`);
    },
    close: () => socket?.destroy(),
  };
}
