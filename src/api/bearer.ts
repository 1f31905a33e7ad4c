import { hash, timingSafeEqual } from 'node:crypto';

/** Takes the value of an `Authorization` header. */
export type BearerCheck = (authorization: string | undefined) => boolean;

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

export function bearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
}

/** Compares digests, so that the time taken tells nothing of the token, not even its length. */
export function bearerCheck(token: string): BearerCheck {
  const expected = digest(token);
  return (authorization) => {
    const presented = bearerToken(authorization);
    return presented !== undefined && timingSafeEqual(digest(presented), expected);
  };
}
