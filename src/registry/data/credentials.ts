import { randomBytes } from 'node:crypto';
import type { Clock } from '../../base/clock.js';
import { DriftgateError } from '../../base/error.js';
import { sha256 } from '../../base/sha256.js';
import { checkName } from './names.js';
import type { RegistryStore, Role, Tables } from './tables.js';

export const SESSION_MS = 12 * 3_600_000;

export type Credential = Omit<Tables['registry_credentials'], 'hash'>;
const COLUMNS = ['name', 'role', 'asset_id', 'created_at', 'revoked_at'] as const;

/**
 * A session needs both halves. Scripts can't read the cookie; the page's own origin keeps `csrf`, which neither
 * another site nor a server on another port of this host, to which browsers also send the cookie, can learn.
 */
export interface Session {
  readonly cookie: string;
  readonly csrf: string;
}

const random = () => randomBytes(32).toString('base64url');
const sessionHash = ({ cookie, csrf }: Session) => sha256(JSON.stringify([cookie, csrf]));

/** The prefix lets a secret scanner, and a person, tell what a leaked string is. */
export function newSecret(role: Role): string {
  return `${role === 'reviewer' ? 'dgr' : 'dgk'}_${random()}`;
}

/** Reviewer tokens, gateway keys and sessions. Only hashes are stored: secrets are random, so SHA-256 is enough. */
export class Credentials {
  constructor(
    private readonly store: RegistryStore,
    private readonly clock: Clock,
  ) {}

  /** A name is never used twice, so that history names one holder. */
  async add(name: string, role: Role, secret: string, assetId?: string): Promise<void> {
    checkName(name, 'a name');
    if (assetId !== undefined) checkName(assetId, 'an asset id');
    const hash = sha256(secret);
    await this.store.write(async (db) => {
      const taken = await db
        .selectFrom('registry_credentials')
        .select('name')
        .where((row) => row.or([row('name', '=', name), row('hash', '=', hash)]))
        .executeTakeFirst();
      if (taken) {
        throw new DriftgateError(
          'conflict',
          taken.name === name
            ? `the name ${name} is taken; names are not used again, even after revocation`
            : `${name} can't have the same secret as ${taken.name}`,
        );
      }
      await db
        .insertInto('registry_credentials')
        .values({ name, role, hash, asset_id: assetId ?? null, created_at: this.clock() })
        .execute();
    });
  }

  list(): Promise<Credential[]> {
    return this.store.read((db) =>
      db.selectFrom('registry_credentials').select(COLUMNS).orderBy('created_at').orderBy('name').execute(),
    );
  }

  revoke(name: string): Promise<void> {
    return this.store.write(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable('registry_credentials')
        .set((row) => ({ revoked_at: row.fn.coalesce('revoked_at', row.val(this.clock())) }))
        .where('name', '=', name)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) throw new DriftgateError('input', `there is no token or key named ${name}`);
    });
  }

  holderOf(secret: string): Promise<Credential | undefined> {
    return this.store.read((db) =>
      db
        .selectFrom('registry_credentials')
        .select(COLUMNS)
        .where('hash', '=', sha256(secret))
        .where('revoked_at', 'is', null)
        .executeTakeFirst(),
    );
  }

  async openSession(name: string): Promise<Session> {
    const session = { cookie: random(), csrf: random() };
    const now = this.clock();
    await this.store.write(async (db) => {
      await db.deleteFrom('registry_sessions').where('expires_at', '<=', now).execute();
      await db
        .insertInto('registry_sessions')
        .values({ hash: sessionHash(session), name, expires_at: now + SESSION_MS })
        .execute();
    });
    return session;
  }

  holderOfSession(session: Session): Promise<Credential | undefined> {
    return this.store.read((db) =>
      db
        .selectFrom('registry_credentials')
        .select(COLUMNS)
        .where('revoked_at', 'is', null)
        .where('name', 'in', (inner) =>
          inner
            .selectFrom('registry_sessions')
            .select('registry_sessions.name')
            .where('registry_sessions.hash', '=', sessionHash(session))
            .where('expires_at', '>', this.clock()),
        )
        .executeTakeFirst(),
    );
  }

  async closeSession(session: Session): Promise<void> {
    await this.store.write((db) =>
      db.deleteFrom('registry_sessions').where('hash', '=', sessionHash(session)).execute(),
    );
  }
}
