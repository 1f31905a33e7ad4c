import { once } from 'node:events';
import { lstat, unlink } from 'node:fs/promises';
import { connect } from 'node:net';
import { createSecureContext } from 'node:tls';
import { ServerCredentials, type Server } from '@grpc/grpc-js';
import { listenGrpc } from '../api/listen-grpc.js';
import { DriftgateError, messageOf } from '../base/error.js';
import { systemCodeOf } from '../files/file-error.js';
import { readBytes } from '../files/read.js';

/** Paths of PEM files. With `clientCa`, Envoy must present a certificate that it signed. */
export interface ListenerTls {
  readonly cert: string;
  readonly key: string;
  readonly clientCa?: string | undefined;
}

export async function listen(server: Server, address: string, tls: ListenerTls | undefined): Promise<string> {
  if (address.startsWith('unix:')) await removeDeadSocket(address.replace(/^unix:(\/\/)?/, ''));
  return listenGrpc(server, address, 'extproc', tls && (await credentialsOf(tls)));
}

async function credentialsOf(tls: ListenerTls): Promise<ServerCredentials> {
  const [cert, key] = await Promise.all([readBytes(tls.cert), readBytes(tls.key)]);
  const ca = tls.clientCa === undefined ? null : await readBytes(tls.clientCa);
  try {
    createSecureContext({ cert, key });
  } catch (caught) {
    throw new DriftgateError(
      'input',
      `${tls.cert} and ${tls.key} are no certificate and key: ${messageOf(caught)}`,
    );
  }
  return ServerCredentials.createSsl(ca, [{ cert_chain: cert, private_key: key }], ca !== null);
}

/** A process that was killed leaves its socket file behind, which would keep the next one from starting. */
async function removeDeadSocket(path: string): Promise<void> {
  const file = await lstat(path).catch(() => undefined);
  if (!file?.isSocket()) return;
  const probe = connect(path);
  try {
    await once(probe, 'connect');
  } catch (caught) {
    if (systemCodeOf(caught) === 'ECONNREFUSED') await unlink(path);
  } finally {
    probe.destroy();
  }
}
