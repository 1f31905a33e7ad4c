import type { JsonObject } from '../base/json.js';

/** The last revision that opens with `initialize`. A server answers with an earlier one if it must. */
export const HANDSHAKE_REVISION = '2025-11-25';
export const STATELESS_REVISION = '2026-07-28';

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
