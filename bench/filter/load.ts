import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Pool } from 'undici';
import { FIRST_SERIAL, SERIAL } from './work.js';

/** Every reply is checked for its status and length, and the first and one in this many for their whole content. */
const FULL_CHECK_EVERY = 200;
const HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

let nextId = FIRST_SERIAL;

export class WrongReply extends Error {}

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Sends one piece of work to one contender, and checks that `expected`, or one of them, comes back. */
export function clientFor(url, work, expected, connections) {
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin, { connections });
  const message = {
    jsonrpc: '2.0',
    ...work.request,
    params: { ...work.request.params, _meta: { work: work.name } },
  };
  const head = JSON.stringify(message).slice(0, -1);
  let checkedLength;
  let checkEvery = FULL_CHECK_EVERY;

  function check(id, status, chunks) {
    const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    if (status === 200 && length === checkedLength && id % checkEvery !== 0) return;
    const text = Buffer.concat(chunks).toString();
    const json = text.slice(text.indexOf('{')).replace(/ 1\d{9}"/g, ` ${SERIAL}"`);
    const reply = parsed(json);
    const isRight = (result) => isDeepStrictEqual(reply, { jsonrpc: '2.0', id, result });
    if (status !== 200 || ![expected].flat().some(isRight)) {
      throw new WrongReply(`${work.name}: wrong reply, status ${status}: ${text.slice(0, 200)}`);
    }
    checkedLength = length;
  }

  async function send() {
    const id = nextId++;
    const chunks = [];
    const status = await new Promise((resolve, reject) => {
      let code;
      pool.dispatch(
        { path, method: 'POST', headers: HEADERS, body: `${head},"id":${id}}` },
        {
          onRequestStart() {},
          onResponseStart: (_, statusCode) => (code = statusCode),
          onResponseData: (_, chunk) => chunks.push(chunk),
          onResponseEnd: () => resolve(code),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
    check(id, status, chunks);
  }

  return {
    send,
    checkLengthsOnly: () => (checkEvery = Infinity),
    close: () => pool.destroy(),

    /** Each connection sends again as soon as it is answered. */
    async flatOut(ms) {
      const start = performance.now();
      let count = 0;
      const loop = async () => {
        for (; performance.now() - start < ms; count++) await send();
      };
      await Promise.all(Array.from({ length: connections }, loop));
      return { count, perSecond: (1000 * count) / (performance.now() - start) };
    },

    /** Sends on a schedule whatever the answers do, and times from it, so that a stall counts against all it delays. */
    async atRate(perSecond, ms) {
      const start = performance.now();
      const latencies = [];
      const pending = [];
      for (let due = 0; due < ms; due += 1000 / perSecond) {
        const early = start + due - performance.now();
        if (early > 0) await sleep(early);
        const sent = Math.min(performance.now(), start + due);
        pending.push(
          send().then(
            () => latencies.push(performance.now() - sent),
            (error) => error,
          ),
        );
      }
      const failure = (await Promise.all(pending)).find((outcome) => outcome instanceof Error);
      if (failure) throw failure;
      return latencies;
    },
  };
}
