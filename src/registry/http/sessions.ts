import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { bearerToken } from '../../api/bearer.js';
import { sha256 } from '../../base/sha256.js';
import { SESSION_MS, type Credential, type Credentials, type Session } from '../data/credentials.js';
import { AccessError, bodyOf } from './request.js';

/** Named after the session's other half, so that registries on two ports of one host don't sign each other out. */
const cookieName = (csrf: string) => `driftgate_${sha256(csrf).slice(0, 12)}`;

function sessionOf({ headers }: FastifyRequest): Session | undefined {
  const csrf = headers['x-csrf-token'];
  if (typeof csrf !== 'string') return undefined;
  const cookie = new RegExp(`(?:^|; *)${cookieName(csrf)}=([\\w-]+)`).exec(headers.cookie ?? '')?.[1];
  return cookie === undefined ? undefined : { cookie, csrf };
}

function cookieFor({ headers }: FastifyRequest, { cookie, csrf }: Session, seconds: number): string {
  // The browser's word for the scheme holds behind a proxy that ends TLS.
  const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
  return `${cookieName(csrf)}=${cookie}; Max-Age=${seconds}; HttpOnly; SameSite=Strict${secure}`;
}

function reviewerName(holder: Credential | undefined, otherwise: string): string {
  if (!holder) throw new AccessError(401, otherwise);
  if (holder.role !== 'reviewer') throw new AccessError(403, "a gateway key can't sign in or approve");
  return holder.name;
}

/** The name of the reviewer behind a console session, or behind a script's bearer token. */
export async function reviewerOf(request: FastifyRequest, credentials: Credentials): Promise<string> {
  const token = bearerToken(request.headers.authorization);
  const session = sessionOf(request);
  let holder: Credential | undefined;
  if (session) holder = await credentials.holderOfSession(session);
  else if (token !== undefined) holder = await credentials.holderOf(token);
  return reviewerName(holder, "sign in, or send a reviewer's token");
}

export function sessionRoutes(app: FastifyInstance, credentials: Credentials): void {
  app.post('/session', { bodyLimit: 32_768 }, async (request, reply) => {
    const { token } = bodyOf(request, z.strictObject({ token: z.string().trim() }));
    const name = reviewerName(await credentials.holderOf(token), 'that token is unknown or revoked');
    const session = await credentials.openSession(name);
    reply.header('set-cookie', cookieFor(request, session, SESSION_MS / 1000));
    return { name, csrf: session.csrf };
  });

  app.delete('/session', { bodyLimit: 1 }, async (request, reply) => {
    const session = sessionOf(request);
    if (session) {
      await credentials.closeSession(session);
      reply.header('set-cookie', cookieFor(request, session, 0));
    }
    return {};
  });
}
