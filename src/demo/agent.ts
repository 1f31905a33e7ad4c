import { Client, ProtocolError, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { VERSION } from '../base/version.js';

export interface Outcome {
  readonly isError: boolean;
  readonly text: string;
  /** The mandate rule that denied the call. */
  readonly rule?: string;
}

/** The official MCP client, which knows nothing of driftgate. */
export class Agent {
  private constructor(private readonly client: Client) {}

  static async connect(url: string): Promise<Agent> {
    const client = new Client({ name: 'driftgate-demo-agent', version: VERSION });
    await client.connect(new StreamableHTTPClientTransport(new URL(url)));
    return new Agent(client);
  }

  async toolNames(): Promise<string[]> {
    return (await this.client.listTools()).tools.map(({ name }) => name);
  }

  async call(name: string, args: Record<string, unknown>): Promise<Outcome> {
    try {
      const { content, isError = false, _meta } = await this.client.callTool({ name, arguments: args });
      const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
      return { isError, text, rule: (_meta?.['driftgate/denial'] as { rule: string } | undefined)?.rule };
    } catch (caught) {
      if (caught instanceof ProtocolError) return { isError: true, text: caught.message };
      throw caught;
    }
  }

  close(): Promise<void> {
    return this.client.close();
  }
}
