import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { scratchFolder } from './paths.js';

/** A certificate authority for one test file. `cert` and `key` are paths, and `pem` has their text. */
export function newAuthority() {
  const folder = scratchFolder();
  let count = 0;

  function make(...args) {
    const name = `certificate-${count++}`;
    const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    execFileSync('openssl', [...request, '-subj', `/CN=${name}`, '-out', cert, '-keyout', key, ...args], {
      stdio: 'pipe',
    });
    return { cert, key, pem: { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') } };
  }

  const root = make();
  return {
    ...root,
    /** Each name is a host name, an IP address or a URI. */
    issue(...names) {
      const kindOf = (name) => (isIP(name) ? 'IP' : name.includes('://') ? 'URI' : 'DNS');
      const altNames = `subjectAltName=${names.map((name) => `${kindOf(name)}:${name}`).join(',')}`;
      const signer = ['-CA', root.cert, '-CAkey', root.key];
      return make(...signer, '-addext', altNames, '-addext', 'basicConstraints=CA:FALSE');
    },
  };
}
