import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { DriftgateError } from '../base/error.js';
import type { JsonObject } from '../base/json.js';
import { STOP_SIGNALS } from '../base/stop-signals.js';
import { systemCodeOf } from '../files/file-error.js';
import { parseMessage } from './http-origin.js';
import {
  ByteBudget,
  MAX_MESSAGE_BYTES,
  tooLarge,
  type Inbox,
  type StdioTarget,
  type Transport,
} from './transport.js';

const LINE_FEED = 0x0a;
const STDERR_KEPT = 500;
const EXIT_WAIT_MS = 1000;

/** Runs a server as a child process, with our environment and no shell. */
export class Stdio implements Transport {
  readonly name = 'stdio';
  readonly #child: ChildProcessWithoutNullStreams;
  /** Says how it ended. */
  readonly #ended: Promise<string>;
  #stderr = '';

  constructor({ command: [program, ...args] }: StdioTarget, inbox: Inbox) {
    // In a group of its own, so that a server behind `npx` or `sh -c` can be ended with its launcher.
    this.#child = spawn(program, args, { detached: true });
    for (const signal of STOP_SIGNALS) process.on(signal, this.#interrupt);
    this.#child.stdin.on('error', () => undefined);
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    this.#ended = new Promise((resolve) => {
      this.#child.on('close', (code, signal) =>
        resolve(`it ended with ${signal ?? `exit code ${code ?? 0}`}`),
      );
      this.#child.on('error', (error) => {
        const code = systemCodeOf(error);
        resolve(`can't start it: ${code === 'ENOENT' ? 'no such program' : (code ?? error.message)}`);
      });
    });
    this.#read(inbox).catch((caught: unknown) => inbox.fail(caught));
  }

  send(message: JsonObject): Promise<void> {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    this.#kill('SIGTERM');
    await Promise.race([this.#ended, sleep(EXIT_WAIT_MS, undefined, { ref: false })]);
    this.#finish();
  }

  readonly #interrupt = (signal: NodeJS.Signals) => {
    this.#finish();
    process.kill(process.pid, signal);
  };

  #finish(): void {
    this.#kill('SIGKILL');
    for (const signal of STOP_SIGNALS) process.off(signal, this.#interrupt);
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
  }

  #kill(signal: NodeJS.Signals): void {
    if (this.#child.pid === undefined) return;
    try {
      process.kill(-this.#child.pid, signal);
    } catch {
      // The group has ended already.
    }
  }

  async #read(inbox: Inbox): Promise<never> {
    let parts: Uint8Array[] = [];
    let size = 0;
    const endLine = (last: Uint8Array) => {
      const line = Buffer.concat([...parts, last]);
      [parts, size] = [[], 0];
      // Many servers also log to stdout.
      const startsAsJson = /^\s*(\[\s*)?\{\s*"/.test(line.toString('utf8', 0, 64));
      if (startsAsJson) inbox.receive(parseMessage(line));
    };
    for await (let chunk of new ByteBudget().meter(this.#child.stdout)) {
      for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED)) {
        endLine(chunk.subarray(0, end));
        chunk = chunk.subarray(end + 1);
      }
      parts.push(chunk);
      size += chunk.length;
      if (size > MAX_MESSAGE_BYTES) throw tooLarge();
    }
    const ending = await this.#ended;
    const said = this.#stderr.replace(/\s+/g, ' ').trim();
    throw new DriftgateError('unavailable', said ? `${ending}, after writing: ${said}` : ending);
  }
}
