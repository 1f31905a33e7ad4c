import { setTimeout as sleep } from 'node:timers/promises';
import { DriftgateError } from '../base/error.js';
import { printableLine } from '../base/printable.js';
import { terminalStyle, type Style } from '../cli/review/style.js';

const WIDTH = 100;
const LABEL_WIDTH = 12;
const INDENT = '   ';
const DEADLINE_MS = 20_000;
const POLL_MS = 25;
const COLOURS = { good: 32, bad: 31, link: 36, plain: 2 };

type Tone = keyof typeof COLOURS;

/** Tells the story on a terminal, or as plain text. */
export class Narrator {
  readonly style: Style;
  readonly #hasColours: boolean;
  #chapters = 0;
  #hasEnded = false;

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.style = terminalStyle(stream);
    this.#hasColours = stream.isTTY && stream.hasColors();
  }

  paint(tone: Tone, text: string): string {
    return this.#hasColours ? `\x1b[${COLOURS[tone]}m${text}\x1b[0m` : text;
  }

  heading(title: string): void {
    this.#write(`\n${this.style.strong(title)}\n`);
  }

  chapter(title: string): void {
    this.heading(`${++this.#chapters}. ${title}`);
  }

  /** Text of our own, as it is. */
  line(text: string): void {
    this.#write(`${INDENT}${text}\n`);
  }

  /** Nothing more is told. */
  end(): void {
    this.#hasEnded = true;
  }

  #write(text: string): void {
    if (!this.#hasEnded) this.stream.write(text);
  }

  /** A label, and beside it any text, wrapped to fit. */
  row(label: string, text: string, tone: Tone = 'plain', emphasise = (safe: string) => safe): void {
    const width = Math.max(30, Math.min(this.stream.columns || WIDTH, WIDTH) - INDENT.length - LABEL_WIDTH);
    const lines = printableLine(text).match(new RegExp(`\\S.{0,${width - 2}}(?= |$)|\\S+`, 'g')) ?? [];
    const margin = `\n${INDENT}${' '.repeat(LABEL_WIDTH)}`;
    this.line(this.paint(tone, label.padEnd(LABEL_WIDTH)) + lines.map(emphasise).join(margin));
  }
}

/** The story tells only of what happened. */
export function confirm(isTrue: unknown, expectation: string): asserts isTrue {
  if (!isTrue) throw new DriftgateError('unavailable', `the demo failed: it expected that ${expectation}`);
}

export async function waitFor<Found>(
  expectation: string,
  find: () => Promise<Found | undefined>,
): Promise<Found> {
  const deadline = performance.now() + DEADLINE_MS;
  for (;;) {
    const found = await find();
    if (found !== undefined) return found;
    confirm(performance.now() < deadline, expectation);
    await sleep(POLL_MS);
  }
}
