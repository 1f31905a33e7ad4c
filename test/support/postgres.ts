import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { eventually } from './eventually.js';
import { scratchFolder } from './paths.js';
import { describeNeeding, findProgram } from './requirements.js';

const DEBIAN = '/usr/lib/postgresql';

/** The folder of PostgreSQL's server programs, if they are installed. */
export function postgresPrograms() {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((v) => join(DEBIAN, v, 'bin', 'initdb')) : [];
  const initdb = findProgram('initdb') ?? debian.findLast((path) => existsSync(path));
  return initdb && dirname(initdb);
}

export const describePostgres = (...suite) =>
  describeNeeding('PostgreSQL', Boolean(postgresPrograms()))(...suite);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

/** A throwaway server on loopback. After `stop`, `start` brings it back with its data. */
export async function startPostgres() {
  const folder = scratchFolder();
  const user = unprivileged();
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder };
  const program = (name) => join(postgresPrograms(), name);
  const flags = ['-D', 'data', '-U', 'driftgate', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(program('initdb'), flags, options);

  const port = await freePort();
  const urlOf = (database) => `postgres://driftgate@127.0.0.1:${port}/${database}`;
  let server;
  let databases = 0;

  async function query(text, url = urlOf('postgres')) {
    const client = new pg.Client(url);
    await client.connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }

  const postgres = {
    query,
    async start() {
      const listen = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', ''];
      server = spawn(program('postgres'), listen, { ...options, stdio: 'ignore' });
      await eventually(() => query('select 1'));
    },
    async stop() {
      if (server.exitCode !== null || server.signalCode !== null) return;
      server.kill('SIGQUIT');
      await once(server, 'exit');
    },
    /** The URL of a new empty database. */
    async newDatabase() {
      const name = `test_${++databases}`;
      await query(`create database ${name}`);
      return urlOf(name);
    },
  };
  await postgres.start();
  return postgres;
}

/** Runs a suite on SQLite and on PostgreSQL. It gets `newLocation()`, which gives an empty store's location. */
export function describeEachStore(title, suite) {
  describe(`${title} on SQLite`, () => {
    suite(async () => ({ sqlitePath: join(scratchFolder(), 'state', 'store.db') }));
  });
  describePostgres(`${title} on PostgreSQL`, () => {
    let postgres;
    beforeAll(async () => (postgres = await startPostgres()));
    afterAll(() => postgres.stop());
    suite(async () => ({ postgresUrl: await postgres.newDatabase() }));
  });
}
