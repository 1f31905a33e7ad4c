import { serializeList, Token, type Item } from 'structured-headers';
import type { Finding } from '../../evidence/finding.js';

export const WARNING_HEADER = 'x-mcp-drift-warning';

/** Proxies in front of the client commonly refuse reply headers past 4 KiB in all. */
const MAX_LENGTH = 2000;

/** An RFC 8941 list of what `warn` flagged, such as `"search";class=descriptor_drift, more;count=12`. */
export function warningOf(findings: readonly Finding[]): string | undefined {
  const flagged = findings.filter(({ decision }) => decision === 'annotated');
  let text = '';
  for (const [index, finding] of flagged.entries()) {
    const member = serializeList([itemOf(finding)]);
    if (text.length + member.length > MAX_LENGTH) return `${text}more;count=${flagged.length - index}`;
    text += `${member}, `;
  }
  return text ? text.slice(0, -2) : undefined;
}

function itemOf({ tool_name: name, subject, changes, class: kind }: Finding): Item {
  const parameters = new Map<string, Token | string>([['class', new Token(kind)]]);
  if (changes?.length) parameters.set('changes', changes.join(' '));
  if (name === undefined) return [new Token(subject ?? 'reply'), parameters];
  if (subject === 'prompt') parameters.set('subject', new Token(subject));
  // A string in a structured header is printable ASCII.
  const ascii = name.replace(/[^\x20-\x24\x26-\x7e]/gu, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  return [ascii.slice(0, 256), parameters];
}
