import type { Json } from '../base/json.js';
import { parseJson } from '../mcp/parse-json.js';
import { within } from './file-error.js';
import { readBytes, sourceName } from './read.js';

/** A JSON file, or stdin for `-`. A syntax error or a duplicate key is refused with its line and column. */
export async function readJsonFile(path: string, maxBytes?: number): Promise<Json> {
  const bytes = await readBytes(path, maxBytes);
  return within(sourceName(path), () => parseJson(bytes));
}
