import type { Writable } from 'node:stream';
import {
  ServerInterceptingCall,
  type Metadata,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  type status,
} from '@grpc/grpc-js';
import { DroppedBodies } from './dropped-bodies.js';
import { PROCESS_PATH, type ProcessingRequest, type ProcessingResponse } from './protocol.js';

export interface CallListener {
  receive(message: ProcessingRequest): void;
  halfClosed(): void;
  /** The stream is gone, whichever side ended it. */
  gone(): void;
}

const ignore = () => undefined;

/** One `Process` stream. */
export class Call {
  private isCorked = false;

  constructor(
    private readonly call: ServerInterceptingCallInterface & { readonly stream?: Writable },
    readonly metadata: Metadata,
  ) {}

  /** The answers to messages that came together leave together, in one write to the socket. */
  send(response: ProcessingResponse): void {
    if (!this.isCorked) {
      this.isCorked = true;
      this.call.stream?.cork();
      setImmediate(() => {
        this.isCorked = false;
        this.call.stream?.uncork();
      });
    }
    this.call.sendMessage(response, ignore);
  }

  end(code: status, details: string): void {
    this.call.sendStatus({ code, details });
  }
}

/** Takes `Process` calls as an interceptor. A handler would get each through one more Node stream, at a cost. */
export function processInterceptor(accept: (call: Call) => CallListener): ServerInterceptor {
  const dropped = new DroppedBodies();
  return ({ path }, call) =>
    new ServerInterceptingCall(
      call,
      path === PROCESS_PATH ? { start: () => serve(call, accept, dropped) } : undefined,
    );
}

function serve(
  call: ServerInterceptingCallInterface,
  accept: (call: Call) => CallListener,
  dropped: DroppedBodies,
): void {
  let listener: CallListener | undefined;
  let bodyBytes = 0;
  call.start({
    onReceiveMetadata(metadata) {
      listener = accept(new Call(call, metadata));
      call.startRead();
    },
    onReceiveMessage(message: ProcessingRequest) {
      bodyBytes += (message.responseBody ?? message.requestBody)?.body.length ?? 0;
      listener?.receive(message);
      call.startRead();
    },
    onReceiveHalfClose: () => listener?.halfClosed(),
    onCancel() {
      listener?.gone();
      dropped.add(bodyBytes);
    },
  });
}
