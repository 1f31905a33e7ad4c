/**
 * Keys with the same fold are one key to a parser that ignores case, as Go's does. Going through upper case
 * also folds the long s and the Kelvin sign, as Go does, and the dotted and dotless i, as Java does.
 */
export function foldKey(key: string): string {
  return /^[a-z_]*$/.test(key) ? key : key.replaceAll('\u0130', 'i').toUpperCase().toLowerCase();
}
