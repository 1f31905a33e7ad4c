import { logVerbosity, type Server, ServerCredentials, setLogVerbosity } from '@grpc/grpc-js';
import { formatHostPort, parseHostPort } from '../config/address.js';
import { cannotListen } from './address.js';

/** Resolves to `host:port` with the real port, or `unix:path`. `name` tells the user which listener failed. */
export function listenGrpc(
  server: Server,
  address: string,
  name: string,
  credentials = ServerCredentials.createInsecure(),
): Promise<string> {
  const host = address.startsWith('unix:') ? undefined : parseHostPort(address).host;
  // Otherwise grpc-js reports a failed bind on stderr too, in words of its own.
  if (process.env.GRPC_VERBOSITY === undefined) setLogVerbosity(logVerbosity.NONE);
  return new Promise((resolve, reject) => {
    server.bindAsync(address, credentials, (error, port) => {
      if (error) reject(cannotListen(name, address, error));
      else resolve(host === undefined ? address : formatHostPort({ host, port }));
    });
  });
}

/** Lets running calls finish, and cuts those that outlast the grace period. */
export function closeGrpc(server: Server, graceMs: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      server.forceShutdown();
      resolve();
    }, graceMs);
    server.tryShutdown(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
