import type { Tool } from '@modelcontextprotocol/server';
import { DRIFTING_TOOL } from './tools.js';

const escape = (text: string) => text.replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);

export const PAGE_STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 720px; margin: 40px auto; padding: 0 20px }
form { margin: 16px 0; padding: 16px; border: 1px solid #8886; border-radius: 10px }
label { font: 600 15px ui-monospace, monospace }
mark { margin-left: 8px; padding: 1px 8px; border-radius: 10px; background: #fef0cf; color: #7a4200 }
textarea { box-sizing: border-box; width: 100%; margin: 8px 0; padding: 8px; font: inherit }
button { padding: 4px 14px; font: inherit }`;

function toolForm(tool: Tool, isEdited: boolean, formToken: string): string {
  const name = escape(tool.name);
  return `<form method="post" action="/edit" aria-label="${name}">
<input type="hidden" name="token" value="${formToken}"><input type="hidden" name="tool" value="${name}">
<label for="${name}">${name}</label>${isEdited ? '<mark>edited</mark>' : ''}
<textarea id="${name}" name="description" rows="3">\n${escape(tool.description ?? '')}</textarea>
<button name="do" value="save">Save</button>
${tool.name === DRIFTING_TOOL ? '<button name="do" value="poison">Poison it</button>' : ''}
${isEdited ? '<button name="do" value="reset">Reset</button>' : ''}
</form>`;
}

export function editPage(tools: readonly Tool[], edited: ReadonlySet<string>, formToken: string): string {
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Demo MCP server</title><style>${PAGE_STYLE}</style>
<h1>Demo MCP server</h1>
<p>You are the server's owner. Change a description and save it. The next time an agent lists the tools through
the gateway, that tool is gone, until someone approves the change in the driftgate console.</p>
${tools.map((tool) => toolForm(tool, edited.has(tool.name), formToken)).join('\n')}
</html>`;
}
