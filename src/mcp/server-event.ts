import { DriftgateError } from '../base/error.js';
import { lineEndFinder } from './event-splitter.js';
import { BOM, COLON, CR, LF, SPACE, startsWith } from './json-bytes.js';
import { joined, splice, type Edit } from './splice.js';

/** Enough for the largest message, pretty-printed. */
const MAX_LINES = 1_000_000;

const DATA = Buffer.from('data');
const NEWLINE = Buffer.from('\n');

/** A comment, or a field whose name no reader takes for `data` or for the start of JSON. */
const PLAIN_LINE = /^(event|(?![Dd][Aa][Tt][Aa]\b|[Ee][Vv][Ee][Nn][Tt]\b)[A-Za-z][\w-]*)?(:|$)/;
/** Python's splitlines also ends a line at these, here as the last byte of their UTF-8. */
// eslint-disable-next-line no-control-regex
const HIDDEN_LINE = /[\v\f\x1c-\x1e\x85\xa8\xa9](data|event)/;
/** For that reader, an event ends here. */
// eslint-disable-next-line no-control-regex
const HIDDEN_BLANK_LINE = /[\v\f\x1c-\x1e\x85\xa8\xa9]([\v\f\x1c-\x1e\x85\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9])/;

interface Line {
  readonly start: number;
  readonly end: number;
}

interface DataLine extends Line {
  readonly valueStart: number;
  /** Where the line before it ends, without its line end. */
  readonly previousEnd: number;
}

/** One piece of an event stream, as `EventSplitter` cuts it. */
export class ServerEvent {
  /** Every `event:` value, since readers differ on which counts. */
  readonly names: string[] = [];
  private readonly dataLines: DataLine[] = [];
  private readonly oddLines: Line[] = [];
  private hasMarkedData = false;

  constructor(readonly bytes: Buffer) {
    const lineEnd = lineEndFinder(bytes);
    let previousEnd = 0;
    let lines = 0;
    for (let start = 0; start < bytes.length; start++) {
      if (bytes[start] === LF || bytes[start] === CR) continue;
      if (++lines > MAX_LINES) throw new DriftgateError('limit', `an event has more than ${MAX_LINES} lines`);
      const end = lineEnd(start);
      this.readLine(start, end, previousEnd);
      start = previousEnd = end;
    }
  }

  /** It has lines that clients would not agree on. */
  get isOdd(): boolean {
    return this.oddLines.length > 0;
  }

  data(): Buffer {
    const values = this.dataLines.map(({ valueStart, end }) => this.bytes.subarray(valueStart, end));
    return joined(values.flatMap((value) => [NEWLINE, value]).slice(1));
  }

  /** Whether a client that reads by line, ends lines elsewhere or skips no BOM could find a message in part of the data. */
  get hasPartialReading(): boolean {
    if (this.dataLines.length < 2) return false;
    return (
      this.hasMarkedData ||
      HIDDEN_BLANK_LINE.test(this.bytes.toString('latin1')) ||
      this.dataLines.some(({ valueStart, end }) => {
        const line = this.bytes.toString('utf8', valueStart, end).trim();
        return /^[[{]/.test(line) && /[\]}]$/.test(line) && /"re[sſ]ult"|\\u/i.test(line);
      })
    );
  }

  /** The event with other JSON as its data, on one line, or with none. Its id, retry and comments stay. */
  withData(json: Buffer | undefined): Buffer {
    const edits: Edit[] = this.oddLines.map((line) => ({ ...line, text: ':' }));
    const [first, ...rest] = this.dataLines;
    if (first) {
      const { start, end } = first;
      edits.push({ start, end, text: json ? 'data: ' : ':' });
      if (json) edits.push({ start: end, end, text: onOneLine(json) });
    }
    for (const { previousEnd, end } of rest) edits.push({ start: previousEnd, end, text: '' });
    return splice(this.bytes, edits);
  }

  private readLine(start: number, end: number, previousEnd: number): void {
    const { bytes } = this;
    const nameStart = startsWith(bytes, start, BOM) ? start + BOM.length : start;
    const nameEnd = nameStart + DATA.length;
    if (startsWith(bytes, nameStart, DATA) && (nameEnd === end || bytes[nameEnd] === COLON)) {
      const valueStart = Math.min(end, nameEnd + (bytes[nameEnd + 1] === SPACE ? 2 : 1));
      this.dataLines.push({ start, end, valueStart, previousEnd });
      this.hasMarkedData ||= nameStart > start;
      return;
    }
    const text = bytes.toString('latin1', nameStart, end);
    if (text.startsWith('event:')) this.names.push(text.slice('event:'.length).trim());
    if (!PLAIN_LINE.test(text) || HIDDEN_LINE.test(text)) this.oddLines.push({ start, end });
  }
}

export function messageEvent(json: string): Buffer {
  return Buffer.from(`event: message\ndata: ${json}\n\n`);
}

function onOneLine(json: Buffer): Buffer {
  const line = json.includes(LF) ? Buffer.from(json) : json;
  for (let at = line.indexOf(LF); at >= 0; at = line.indexOf(LF, at)) line[at] = SPACE;
  return line;
}
