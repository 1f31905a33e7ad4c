import { printable } from '../../base/printable.js';

/** How one medium shows text. All but `text` take what `text` has already made safe. */
export interface Style {
  text(raw: string): string;
  removed(safe: string): string;
  added(safe: string): string;
  strong(safe: string): string;
  alert(safe: string): string;
  faint(safe: string): string;
}

/** Word changes are marked as git marks them. A server's text can't spell those marks. */
export function terminalStyle(stream: NodeJS.WriteStream): Style {
  const hasColours = stream.isTTY && stream.hasColors();
  const paint = (code: number) => (safe: string) => (hasColours ? `\x1b[${code}m${safe}\x1b[0m` : safe);
  return {
    text: (raw) => printable(raw).replace(/(?<=\[)-|-(?=\])|(?<=\{)\+|\+(?=\})/g, (sign) => `\\${sign}\\`),
    removed: (safe) => paint(31)(`[-${safe}-]`),
    added: (safe) => paint(32)(`{+${safe}+}`),
    strong: paint(1),
    alert: paint(33),
    faint: paint(2),
  };
}

/** For use inside HTML blocks, where Markdown reads no markup, links or mentions of its own. */
export const MARKDOWN_STYLE: Style = {
  text: (raw) => printable(raw).replace(/[&<>`[\]]/g, (sign) => `&#${sign.charCodeAt(0)};`),
  removed: (safe) => `<del>${safe}</del>`,
  added: (safe) => `<ins>${safe}</ins>`,
  strong: (safe) => `<b>${safe}</b>`,
  alert: (safe) => `<b>${safe}</b>`,
  faint: (safe) => safe,
};
