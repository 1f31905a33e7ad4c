import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { DriftgateError } from '../../base/error.js';
import { tooLarge } from './held-bytes.js';

type Decoder = Transform & zlib.Zlib;

interface Codec {
  decoder(): Decoder;
  encode(bytes: Buffer): Buffer;
}

const chunkSize = 64 * 1024;
const gzip: Codec = {
  decoder: () => zlib.createGunzip({ chunkSize }),
  encode: (bytes) => zlib.gzipSync(bytes, { level: 1 }),
};

const CODECS: ReadonlyMap<string, Codec> = new Map([
  ['gzip', gzip],
  ['x-gzip', gzip],
  [
    'deflate',
    {
      decoder: () => zlib.createInflate({ chunkSize }),
      encode: (bytes) => zlib.deflateSync(bytes, { level: 1 }),
    },
  ],
  [
    'br',
    {
      decoder: () => zlib.createBrotliDecompress({ chunkSize }),
      encode: (bytes) =>
        zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 1 } }),
    },
  ],
]);

/** Undefined for a body that isn't compressed. Throws for one that we can't read. */
export function codingOf(contentEncoding: string | undefined, maxBytes: number): Coding | undefined {
  const name = contentEncoding?.trim().toLowerCase();
  if (!name || name === 'identity') return undefined;
  const codec = CODECS.get(name);
  if (!codec) throw new DriftgateError('input', 'its content-encoding is not gzip, deflate or br');
  return new Coding(codec, maxBytes);
}

/** The compression of one body. */
export class Coding {
  private stream: Decoder | undefined;
  private received = 0;

  constructor(
    private readonly codec: Codec,
    private readonly maxBytes: number,
  ) {}

  encode(bytes: Buffer): Buffer {
    return this.codec.encode(bytes);
  }

  /** Hands over all that a chunk inflates to. It stops at the size limit, or as soon as `take` throws. */
  decode(chunk: Buffer, take: (piece: Buffer) => void): Promise<void> {
    if (chunk.length === 0) return Promise.resolve();
    const stream = (this.stream ??= this.codec.decoder());
    this.received += chunk.length;
    return new Promise((resolve, reject) => {
      let size = 0;
      const onData = (piece: Buffer) => {
        try {
          if ((size += piece.length) > this.maxBytes) throw tooLarge(this.maxBytes);
          take(piece);
        } catch (caught) {
          reject(caught instanceof Error ? caught : new Error(String(caught)));
          stream.destroy();
        }
      };
      const onError = () => reject(new DriftgateError('input', 'its compression is broken'));
      stream.removeAllListeners('data').removeAllListeners('error').on('data', onData).on('error', onError);
      // Ours ignores what follows the end of the compressed data, where another decoder may read on.
      const onWritten = () => (stream.bytesWritten < this.received ? onError() : resolve());
      // Output may still be queued in the stream when the write is done.
      stream.write(chunk, (error) => (error ? onError() : setImmediate(onWritten)));
    });
  }

  close(): void {
    this.stream?.destroy();
  }
}
