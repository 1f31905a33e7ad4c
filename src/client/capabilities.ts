import type { JsonObject } from '../base/json.js';
import { STATELESS_REVISION } from '../mcp/revisions.js';

const COMMON = {
  sampling: { context: {}, tools: {} },
  elicitation: { form: {}, url: {} },
  extensions: {
    'io.modelcontextprotocol/tasks': {},
    'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] },
  },
};

/** Servers hide tools from a client that lacks a capability which they need. */
export function everyCapability(revision: string): JsonObject {
  if (revision === STATELESS_REVISION) return { ...COMMON, roots: {} };
  return {
    ...COMMON,
    roots: { listChanged: true },
    tasks: {
      list: {},
      cancel: {},
      requests: { sampling: { createMessage: {} }, elicitation: { create: {} } },
    },
  };
}
