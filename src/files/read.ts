import { createReadStream } from 'node:fs';
import { DriftgateError } from '../base/error.js';
import { fileError } from './file-error.js';

const MAX_FILE_BYTES = 256 * 2 ** 20;

/** What messages call a path. */
export function sourceName(path: string): string {
  return path === '-' ? 'stdin' : path;
}

/** A stream's bytes, refused as soon as they pass the limit. */
export async function readBounded(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new DriftgateError('limit', `larger than the limit of ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** A file's bytes; those of stdin for `-`. */
export async function readBytes(path: string, maxBytes = MAX_FILE_BYTES): Promise<Buffer> {
  try {
    const stream = path === '-' ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 18 });
    return await readBounded(stream, maxBytes);
  } catch (caught) {
    if (!(caught instanceof DriftgateError)) throw fileError(sourceName(path), 'read', caught);
    throw new DriftgateError(caught.code, `${sourceName(path)}: ${caught.message}`);
  }
}

/** A UTF-8 file's text, without its BOM. */
export async function readText(path: string, maxBytes?: number): Promise<string> {
  const bytes = await readBytes(path, maxBytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new DriftgateError('input', `${sourceName(path)}: not UTF-8 text; save it as UTF-8`, { cause });
  }
}
