import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { formatHostPort, parseHostPort } from '../config/address.js';
import { cannotListen } from './address.js';

/** Resolves to `host:port` with the real port. `name` tells the user which listener failed. */
export async function listenHttp(app: FastifyInstance, address: string, name: string): Promise<string> {
  const { host, port } = parseHostPort(address);
  await app.ready();
  try {
    await app.listen({ host, port });
  } catch (cause) {
    throw cannotListen(name, address, cause);
  }
  return formatHostPort({ host, port: (app.server.address() as AddressInfo).port });
}
