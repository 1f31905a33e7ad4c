import { DriftgateError } from '../../base/error.js';
import { VERSION } from '../../base/version.js';
import type { A2dSettings } from '../../config/config.js';
import { readSecret, type Environment } from '../../config/secret.js';
import { ConnectionPool, type HttpCall, type HttpReply } from './http.js';
import { parseVerdict } from './replies.js';

const BACKGROUND_TIMEOUT_MS = 30_000;
const NOT_MODIFIED = 304;
const KEY_REFUSED = [401, 403];
const EVENT_REFUSED = [400, 409, 413, 415, 422];

/** Shared by all assets. */
export class A2dConnections {
  readonly spec = new ConnectionPool(64);
  readonly evidence = new ConnectionPool(64);
  /** Unbounded, as each call ends at its timeout and one asset's slow PDP must not queue another's calls. */
  readonly validate = new ConnectionPool(Infinity);

  close(): void {
    for (const pool of [this.spec, this.evidence, this.validate]) pool.close();
  }
}

/** One asset's side of the A²D API. Errors never quote the key, nor an error page that might echo it. */
export class A2dClient {
  #key: { value: string | undefined } | undefined;

  constructor(
    readonly settings: A2dSettings,
    private readonly connections: A2dConnections,
    private readonly env: Environment,
  ) {}

  /** Undefined when the spec still has that ETag. */
  async fetchSpec(etag: string | undefined, signal: AbortSignal): Promise<HttpReply | undefined> {
    this.#key = undefined;
    const headers = etag === undefined ? {} : { 'if-none-match': etag };
    const reply = await this.#call('spec', { headers, timeoutMs: BACKGROUND_TIMEOUT_MS, signal });
    return etag !== undefined && reply.status === NOT_MODIFIED ? undefined : successful(reply);
  }

  /** The names that the PDP keeps, of a JSON array of tools. */
  async validate(tools: Buffer): Promise<Set<string>> {
    const body = Buffer.concat([Buffer.from('{"tools":'), tools, Buffer.from('}')]);
    const reply = await this.#call('validate', { headers: {}, body, timeoutMs: this.settings.pdpTimeoutMs });
    return parseVerdict(successful(reply).body);
  }

  /** False when the registry refuses this very event, so that trying again is of no use. */
  async postEvidence(body: string, signal: AbortSignal): Promise<boolean> {
    const reply = await this.#call('evidence', {
      headers: {},
      body,
      timeoutMs: BACKGROUND_TIMEOUT_MS,
      signal,
    });
    if (EVENT_REFUSED.includes(reply.status)) return false;
    successful(reply);
    return true;
  }

  /** The key is read anew at each refresh and after a refusal, so that its file can be rotated. */
  async #call(endpoint: 'spec' | 'validate' | 'evidence', call: Omit<HttpCall, 'url'>): Promise<HttpReply> {
    const { value: key } = (this.#key ??= { value: await readSecret(this.settings.apiKey, this.env) });
    const headers = {
      ...call.headers,
      accept: 'application/json',
      'user-agent': `driftgate/${VERSION}`,
      ...(call.body !== undefined && { 'content-type': 'application/json' }),
      ...(key !== undefined && { authorization: `Bearer ${key}` }),
    };
    const url = `${this.settings.url}/${endpoint}`;
    const reply = await this.connections[endpoint].send({ ...call, url, headers });
    if (KEY_REFUSED.includes(reply.status)) this.#key = undefined;
    return reply;
  }
}

function successful(reply: HttpReply): HttpReply {
  const { status } = reply;
  if (status >= 200 && status < 300) return reply;
  throw new DriftgateError('unavailable', `the registry answered HTTP ${status}${adviceOn(status)}`);
}

function adviceOn(status: number): string {
  if (KEY_REFUSED.includes(status)) return '; check the API key';
  if (status === 404) return '; check a2d.assetId and a2d.pinPathPrefix';
  return status >= 300 && status < 400 ? '; redirects are not followed, so check a2d.baseUrl' : '';
}
