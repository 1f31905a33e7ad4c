import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { parseJSONRPCMessage, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { messageOf } from '../../base/error.js';
import { MAX_INPUT_BYTES, parseInput } from '../../mandate/parse-input.js';
import * as gate from '../../mandate/stateless.js';
import { INVALID_REQUEST, PARSE_ERROR } from '../../mcp/error-codes.js';
import { isWhitespace, LF } from '../../mcp/json-bytes.js';
import { rpcError } from './json-rpc.js';
import { createMcpServer } from './mcp-server.js';

/**
 * Serves MCP until the input ends. The SDK's stdio transport is not used, because it rounds numbers, takes the
 * last of two equal keys, and drops what is still unanswered when the input ends.
 */
export async function serveMcpOverStdio(input: AsyncIterable<Buffer>, output: Writable): Promise<void> {
  const write = (message: object): void => void output.write(`${JSON.stringify(message)}\n`);
  const transport: Transport = {
    start: () => Promise.resolve(),
    close: () => Promise.resolve(),
    send: (message) => Promise.resolve(write(message)),
  };
  serveStdio(() => createMcpServer(gate), { transport });

  const receive = (line: Buffer): void => {
    let json: unknown;
    try {
      json = parseInput(line);
      transport.onmessage?.(parseJSONRPCMessage(json));
    } catch (caught) {
      const failure =
        json === undefined
          ? { code: PARSE_ERROR, message: messageOf(caught) }
          : { code: INVALID_REQUEST, message: 'not a JSON-RPC message' };
      write(rpcError(failure, json));
    }
  };

  for await (const line of lines(input, MAX_INPUT_BYTES)) {
    if (!line)
      write(
        rpcError({ code: INVALID_REQUEST, message: `larger than the limit of ${MAX_INPUT_BYTES} bytes` }),
      );
    else if (!line.every(isWhitespace)) receive(line);
    if (output.writableNeedDrain) await once(output, 'drain');
  }
}

/** Undefined stands for a line that is too long, and is not kept. */
async function* lines(input: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer | undefined> {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    size += part.length;
    if (size <= maxBytes) parts.push(part);
  };
  const take = (): Buffer | undefined => {
    const line = size <= maxBytes ? Buffer.concat(parts) : undefined;
    [parts, size] = [[], 0];
    return line;
  };
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(LF); end >= 0; end = chunk.indexOf(LF, start)) {
      add(chunk.subarray(start, end));
      yield take();
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  yield take();
}
