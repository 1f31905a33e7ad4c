import { ProtocolError, ProtocolErrorCode, Server, type Tool } from '@modelcontextprotocol/server';
import { messageOf } from '../../base/error.js';
import { VERSION } from '../../base/version.js';
import { demoTools } from './tools.js';

/** The demo server's state: its tools, the edits to them, and the calls that reached it. */
export class Bank {
  readonly #tools = new Map(demoTools().map((tool) => [tool.descriptor.name, tool]));
  readonly #edits = new Map<string, string>();
  readonly #calls = new Map<string, number>();

  has(name: string): boolean {
    return this.#tools.has(name);
  }

  tools(): Tool[] {
    return [...this.#tools.values()].map(({ descriptor }) => ({
      ...descriptor,
      description: this.#edits.get(descriptor.name) ?? descriptor.description,
    }));
  }

  edited(): Set<string> {
    return new Set(this.#edits.keys());
  }

  /** Without a description, goes back to the original. */
  describe(name: string, description?: string): void {
    const original = this.#tools.get(name)?.descriptor.description;
    if (description === undefined || description === original) this.#edits.delete(name);
    else this.#edits.set(name, description);
  }

  callsTo(name: string): number {
    return this.#calls.get(name) ?? 0;
  }

  /** An MCP server for one request. The low-level class lists descriptors exactly as they are given. */
  /* eslint-disable @typescript-eslint/no-deprecated */
  mcpServer(): Server {
    const server = new Server({ name: 'driftgate-demo', version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools: this.tools() }));
    server.setRequestHandler('tools/call', ({ params }) => {
      const tool = this.#tools.get(params.name);
      if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'There is no such tool.');
      this.#calls.set(params.name, this.callsTo(params.name) + 1);
      try {
        return { content: [{ type: 'text', text: JSON.stringify(tool.run(params.arguments)) }] };
      } catch (caught) {
        return { content: [{ type: 'text', text: messageOf(caught) }], isError: true };
      }
    });
    return server;
  }
}
