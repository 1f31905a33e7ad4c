import { SIZES, toolsOf } from './lists.js';

/** Stands in a reply for a number that differs each time. All have its width, so lengths don't vary. */
export const SERIAL = '@@SERIAL@@';
export const FIRST_SERIAL = 1_000_000_000;

const FORMATS = ['json', 'events'];

const changed = (tool, suffix) => ({ ...tool, description: `${tool.description} ${suffix}` });

/** What each variation makes of the approved tool at an index. */
const VARIATIONS = {
  steady: (tool) => tool,
  drifted: (tool, index) => (index % 2 === 0 ? changed(tool, 'Changed.') : tool),
  'never the same': (tool, index, all) => (index === all.length >> 1 ? changed(tool, SERIAL) : tool),
  'every tool new': (tool) => changed(tool, SERIAL),
};

export function listWork(size, format, variation) {
  const approved = toolsOf(size);
  const tools = approved.map(VARIATIONS[variation]);
  const kilobytes = Math.round(JSON.stringify(approved).length / 1000);
  return {
    name: `list ${kilobytes} KB, ${format}, ${variation}`,
    size,
    variation,
    format,
    request: { method: 'tools/list' },
    result: { tools },
    /** What a client gets once drift is stripped. */
    guardedResult: { tools: tools.filter((tool, index) => tool === approved[index]) },
  };
}

const RECORD = {
  id: 'a1b2c3',
  title: 'Quarterly report for the northern region',
  owner: 'finance',
  pages: 12,
};

/** As tools commonly answer: JSON inside a text block, so full of escaped quotes. */
function textOf(bytes) {
  const record = `${JSON.stringify(RECORD)}\n`;
  return record.repeat(Math.max(1, Math.round(bytes / JSON.stringify(record).length)));
}

/** The same records as values, which a scanner can't skip as it does a string. */
function structuredOf(bytes) {
  return { records: Array(Math.round(bytes / JSON.stringify(RECORD).length)).fill(RECORD) };
}

export function callWork(label, bytes, format, isStructured = false) {
  const result = isStructured
    ? { content: [], structuredContent: structuredOf(bytes) }
    : { content: [{ type: 'text', text: textOf(bytes) }] };
  const request = {
    method: 'tools/call',
    // No variation of the small list changes this tool, so it is never in quarantine.
    params: { name: toolsOf('small')[1].name, arguments: { query: 'report' } },
  };
  return { name: `call ${label}, ${format}`, size: 'small', format, request, result, guardedResult: result };
}

export function allWork(quick) {
  const formats = quick ? ['json'] : FORMATS;
  const lists = (quick ? ['middle'] : SIZES).flatMap((size) =>
    formats.flatMap((format) =>
      Object.keys(VARIATIONS)
        .filter((variation) => variation !== 'every tool new' || (size === 'middle' && format === 'json'))
        .map((variation) => listWork(size, format, variation)),
    ),
  );
  return [
    ...lists,
    ...formats.flatMap((format) => [callWork('200 B', 200, format), callWork('1 MB', 1e6, format)]),
    ...(quick ? [] : [callWork('1 MB structured', 1e6, 'json', true)]),
  ];
}
