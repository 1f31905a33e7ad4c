import { readFileSync } from 'node:fs';
import { driftgate } from '../support/cli.js';
import { projectPath } from '../support/paths.js';

test('a Node older than the package asks for is refused in one line', async () => {
  const oldest = Number(JSON.parse(readFileSync(projectPath('package.json'), 'utf8')).engines.node.slice(2));
  const version = `${oldest - 1}.9.0`;
  const pretend = `Object.defineProperty(process.versions,'node',{value:'${version}'})`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${pretend}` };
  expect(await driftgate(['mandate', 'explain'], { env })).toEqual({
    code: 2,
    stdout: '',
    stderr: `driftgate: needs Node ${oldest} or later, and this is ${version}\n`,
  });
});

test('the words of an unquoted header are not repeated', async () => {
  const args = ['doctor', 'http://127.0.0.1:1/mcp', '--header', 'Authorization:', 'Bearer', 's3cret'];
  const { code, stderr } = await driftgate(args);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^error: too many arguments.* got 3\. Quote a value that has spaces\.\n$/);
});
