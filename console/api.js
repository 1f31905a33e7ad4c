// Half of the session; the other half is a cookie that scripts can't read.
const CSRF = 'driftgate.csrf';

class ApiError extends Error {
  constructor(status, reply) {
    super(reply.error.replace(/^(?!\w*[_./:])./, (first) => first.toUpperCase()));
    this.status = status;
    this.reply = reply;
  }
}

export function queryString(fields) {
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value || value === 0));
  return query.size > 0 ? `?${query}` : '';
}

export const assetPath = (id, rest = '') => `assets/${encodeURIComponent(id)}${rest}`;

export async function request(method, path, body) {
  const headers = { 'x-csrf-token': localStorage.getItem(CSRF) ?? '' };
  if (body) headers['content-type'] = 'application/json';
  const reply = await fetch(`api/v1/${path}`, {
    method,
    headers,
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, { error: "the registry can't be reached" });
  });
  if (reply.ok) return reply;
  const failure = await reply.json().catch(() => ({}));
  throw new ApiError(reply.status, { error: `the registry answered ${reply.status}`, ...failure });
}

export const get = async (path, query = {}) => (await request('GET', path + queryString(query))).json();
export const post = async (path, body) => (await request('POST', path, body)).json();

export const hasSession = () => localStorage.getItem(CSRF) !== null;
export const forgetSession = () => localStorage.removeItem(CSRF);

export async function signIn(token) {
  localStorage.setItem(CSRF, (await post('session', { token })).csrf);
}

export async function signOut() {
  await request('DELETE', 'session');
  forgetSession();
}
