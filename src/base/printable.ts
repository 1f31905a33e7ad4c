const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu;

function spell(character: string): string {
  return `<U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** Spells out control, invisible and bidirectional characters, so that they are shown and never obeyed. */
export function printable(text: string): string {
  return text.replace(HIDDEN, spell);
}

/** As `printable`, for text that must not start a line of its own. */
export function printableLine(text: string): string {
  return printable(text).replace(/[\n\t]/g, spell);
}

/** The same for JSON text, which leaves most such characters as they are. Its value doesn't change. */
export function escapeHidden(json: string): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[^\n -~]/gu, (character) =>
    printable(character) === character ? character : character.split('').map(escape).join(''),
  );
}
