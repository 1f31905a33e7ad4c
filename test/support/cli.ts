import { execFile } from 'node:child_process';
import { projectPath } from './paths.js';

export const CLI = projectPath('dist/cli/main.js');

/** Runs the built command to its end. */
export function driftgate(args, { input = '', env = {}, cwd = undefined } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
    const child = execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}
