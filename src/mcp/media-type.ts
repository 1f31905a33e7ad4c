export type Media = 'json' | 'events' | 'other';

/** Clients match a prefix of the type, in any case, so we do too. */
export function mediaOf(contentType = ''): Media {
  const types = contentType.toLowerCase();
  const type = essenceOf(types);
  // Where a repeated header disagrees, clients differ on which one counts.
  if (types.includes(',') && types.split(',').some((other) => essenceOf(other) !== type)) return 'other';
  if (type.startsWith('text/event-stream')) return 'events';
  return type.startsWith('application/json') || type.endsWith('+json') ? 'json' : 'other';
}

function essenceOf(type: string): string {
  const parameters = type.search(/[;,]/);
  return (parameters < 0 ? type : type.slice(0, parameters)).trim();
}

/** Whether a reader that obeys the charset could find other ASCII in the bytes than we do. */
export function hasForeignCharset(contentType = ''): boolean {
  return /charset(?!\s*=\s*"?(utf-?8|(us-)?ascii|iso-8859-1|latin1)"?\s*($|[;,]))/i.test(contentType);
}

/** Some parsers detect UTF-16 and UTF-32, so byte order marks and NULs are passed over like spaces. */
const PADDING = new Set([0x00, 0x09, 0x0a, 0x0b, 0x0c, 0x0d, 0x20, 0xef, 0xbb, 0xbf, 0xfe, 0xff]);

export function paddingEnd(bytes: Buffer, from = 0): number {
  let at = from;
  while (PADDING.has(bytes[at] as number)) at++;
  return at;
}

/** Whether some parser, however lenient, might find an object, an array or a comment starting with this byte. */
export function mayOpenJson(byte: number | undefined): boolean {
  return byte === 0x7b || byte === 0x5b || byte === 0x2f || byte === 0x23;
}
