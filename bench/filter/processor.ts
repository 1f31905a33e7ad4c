import { status } from '@grpc/grpc-js';
import { listenGrpc } from '../../src/api/listen-grpc.js';
import { contractHash } from '../../src/drift/descriptor.js';
import { processInterceptor } from '../../src/extproc/call.js';
import { createGrpcServer } from '../../src/extproc/grpc-server.js';
import { loadExtProcService } from '../../src/extproc/protocol.js';

// The two yardsticks, on driftgate's proto and gRPC plumbing. Neither holds or changes anything; `plain` also
// parses each reply and hashes each tool in it.
const isPlain = process.argv[2] === 'plain';
const KINDS = [
  'requestHeaders',
  'requestBody',
  'responseHeaders',
  'responseBody',
  'requestTrailers',
  'responseTrailers',
];

function hashTools(chunks) {
  const text = Buffer.concat(chunks).toString();
  const { result } = JSON.parse(text.slice(text.indexOf('{')));
  return result?.tools?.map((tool) => contractHash('tool', tool));
}

function accept(call) {
  const chunks = [];
  return {
    receive(message) {
      const { responseBody } = message;
      if (isPlain && responseBody) {
        if (responseBody.body.length > 0) chunks.push(responseBody.body);
        if (responseBody.endOfStream) hashTools(chunks.splice(0));
      }
      call.send({ [KINDS.find((kind) => message[kind])]: {} });
    },
    halfClosed: () => call.end(status.OK, 'OK'),
    gone() {},
  };
}

const server = createGrpcServer(2 ** 25, [processInterceptor(accept)]);
server.addService(loadExtProcService(), {});
process.on('disconnect', () => process.exit());
process.send(await listenGrpc(server, '127.0.0.1:0', 'extproc'));
