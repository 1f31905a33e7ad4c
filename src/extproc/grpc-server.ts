import { constants, type Http2Server, type ServerHttp2Stream, type ServerOptions } from 'node:http2';
import { Server, type ServerInterceptor } from '@grpc/grpc-js';

/** Room for the headers and framing around a body of the largest size, and for Envoy's slightly larger buffer. */
const MESSAGE_OVERHEAD_BYTES = 8 * 1024 * 1024;

/**
 * With HTTP/2's default of 64 KiB, a large body would wait for a round trip every few frames. With a larger
 * window, small messages would queue behind more of it.
 */
const STREAM_WINDOW_BYTES = 1024 * 1024;
const CONNECTION_WINDOW_BYTES = 32 * 1024 * 1024;

/** grpc-js has no option for the HTTP/2 settings below. Tests through Envoy fail if these members go away. */
interface Internals {
  commonServerOptions: ServerOptions;
  createHttp2Server(credentials: unknown): Http2Server;
}

export function createGrpcServer(maxMessageBytes: number, interceptors: ServerInterceptor[] = []): Server {
  const server = new Server({
    // From a fast sender, one chunk can hold what Envoy had buffered and a whole buffer more.
    'grpc.max_receive_message_length': 2 * maxMessageBytes + MESSAGE_OVERHEAD_BYTES,
    'grpc.enable_channelz': 0,
    interceptors,
  });
  const internals = server as unknown as Internals;
  Object.assign(internals.commonServerOptions, {
    // Envoy ends each stream with a reset, which nghttp2 takes for an attack after a thousand.
    streamResetBurst: 2 ** 31 - 1,
    streamResetRate: 2 ** 31 - 1,
    settings: { initialWindowSize: STREAM_WINDOW_BYTES },
  });
  const createHttp2Server = internals.createHttp2Server.bind(internals);
  internals.createHttp2Server = (credentials) =>
    createHttp2Server(credentials)
      .on('session', (session) => session.setLocalWindowSize(CONNECTION_WINDOW_BYTES))
      .on('stream', (stream) => stream.on('aborted', countAsCancelled).on('close', letGo));
  return server;
}

/** For the code that Envoy resets with, Node would build an error with a stack: a tenth of an exchange's cost. */
function countAsCancelled(this: ServerHttp2Stream): void {
  Object.defineProperty(this, 'rstCode', { value: constants.NGHTTP2_CANCEL });
}

/** A closed stream may outlive the young collections. Through its listeners, so would the call and its bodies. */
function letGo(this: ServerHttp2Stream): void {
  this.removeAllListeners().on('error', ignore);
}

const ignore = () => undefined;
