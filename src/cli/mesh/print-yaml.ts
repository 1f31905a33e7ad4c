import { stringify } from 'yaml';

/** Envoy and Kubernetes read YAML 1.1, in which an unquoted `no` or `on` is not text. */
export function yamlOf(value: unknown): string {
  return stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
}

export function printYaml(comment: readonly string[], documents: readonly object[]): void {
  const header = comment.map((line) => `# ${line}`.trimEnd()).join('\n');
  process.stdout.write(`${header}\n${documents.map(yamlOf).join('---\n')}`);
}
