import {
  Server,
  ServerInterceptingCall,
  status,
  type handleUnaryCall,
  type ServerInterceptor,
} from '@grpc/grpc-js';
import { HealthImplementation, protoPath as HEALTH_PROTO_FILE } from 'grpc-health-check';
import type { Logger } from 'pino';
import protobuf from 'protobufjs';
import { DriftgateError } from '../../base/error.js';
import { MAX_INPUT_BYTES } from '../../mandate/parse-input.js';
import type { BearerCheck } from '../bearer.js';
import { decodeRequest, PACKAGE, PROTO_FILE, withProtoDetail } from './grpc-codec.js';
import { addReflection } from './grpc-reflection.js';
import type { GateMetrics } from './metrics.js';

const SERVICE = `${PACKAGE}.MandateGate`;

export interface GrpcGateOptions {
  readonly authorized: BearerCheck | undefined;
  readonly metrics: GateMetrics;
  readonly log: Logger;
}

export interface GrpcGate {
  readonly server: Server;
  setServing(serving: boolean): void;
}

export function createGrpcGate({ authorized, metrics, log }: GrpcGateOptions): GrpcGate {
  const server = new Server({
    'grpc.max_receive_message_length': MAX_INPUT_BYTES,
    interceptors: authorized ? [demandToken(authorized, metrics)] : [],
  });
  const root = new protobuf.Root().loadSync(PROTO_FILE, { keepCase: true });

  // Requests are decoded in the handler: grpc-js would report a fault in them as INTERNAL.
  const serve = (method: string, answer: (input: unknown) => object): void => {
    const requestType = root.lookupType(`${PACKAGE}.${method}Request`);
    const responseType = root.lookupType(`${PACKAGE}.${method}Response`);
    const handle: handleUnaryCall<Buffer, object> = ({ request }, respond) => {
      try {
        respond(null, answer(decodeRequest(requestType, request)));
      } catch (caught) {
        if (caught instanceof DriftgateError) {
          const code = caught.code === 'limit' ? status.RESOURCE_EXHAUSTED : status.INVALID_ARGUMENT;
          return respond({ code, details: caught.message });
        }
        log.error({ err: caught }, 'the mandate gate failed');
        respond({ code: status.INTERNAL, details: 'internal error' });
      }
    };
    const encode = (response: object) => responseType.encode(response).finish() as Buffer;
    server.register(`/${SERVICE}/${method}`, handle, encode, (bytes) => bytes, 'unary');
  };

  const gate = metrics.gateFor('grpc');
  serve('Check', (input) => withProtoDetail(gate.check(input)));
  serve('Session', (input) => {
    const { decisions, report } = gate.session(input);
    return { decisions: decisions.map(withProtoDetail), report };
  });
  serve('Explain', () => gate.explain());

  const health = new HealthImplementation();
  health.addToServer(server);
  addReflection(server, [PROTO_FILE, HEALTH_PROTO_FILE]);
  const setServing = (serving: boolean): void => {
    for (const name of ['', SERVICE]) health.setStatus(name, serving ? 'SERVING' : 'NOT_SERVING');
  };
  return { server, setServing };
}

/** Refuses before the message is read. Health stays open for probes, and reflection tells only what the proto does. */
function demandToken(authorized: BearerCheck, metrics: GateMetrics): ServerInterceptor {
  return ({ path }, call) => {
    if (!path.startsWith(`/${SERVICE}/`)) return new ServerInterceptingCall(call);
    return new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata: (metadata, next) => {
            if (authorized(metadata.get('authorization')[0]?.toString())) return next(metadata);
            metrics.refused('token');
            call.sendStatus({
              code: status.UNAUTHENTICATED,
              details: 'the bearer token is missing or wrong',
            });
          },
        }),
    });
  };
}
